"""Converts arbitrary heads and relations into a single-rooted tree."""

ROOT_RELATION = "root"
UNSPECIFIED_RELATION = "dep"
LABEL_SEPARATOR = "@"  # in a label, between the encoded head and the relation


def repair_tree(heads: list[int], relations: list[str]) -> tuple[list[int], list[str]]:
    """Return (heads, relations). In `heads`, 0 marks a word without a head. A valid tree is returned unchanged."""
    words = range(1, len(heads) + 1)
    # The root is the first word that is headless and labelled root; else labelled root; else headless; else word 1.
    root = max(words, key=lambda word: (relations[word - 1] == ROOT_RELATION, heads[word - 1] == 0))
    head_by_word = [head or root for head in [0, *heads]]
    head_by_word[root] = 0
    visited_from = [0] * len(head_by_word)
    for start_word in words:
        word = start_word
        while word and not visited_from[word]:
            visited_from[word] = start_word
            word = head_by_word[word]
        if word and visited_from[word] == start_word:  # a cycle
            head_by_word[word] = root
    relations = [UNSPECIFIED_RELATION if relation == ROOT_RELATION else relation for relation in relations]
    relations[root - 1] = ROOT_RELATION
    return head_by_word[1:], relations
