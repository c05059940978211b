"""A synthetic language, whose generated sentences are annotated with tags, entities and trees.

Some stems are both nouns and verbs, and only the preceding word determines an entity's type, so a tagger needs context.
"""

from dataclasses import dataclass
from itertools import product
from random import Random

SYLLABLES = [consonant + vowel for consonant, vowel in product("bdklmnñprstx", "aeiouá")]
NUMBER_SUFFIXES = {"S": "", "P": "s"}
NUMBER_FEATURES = {"S": "Number=Sing", "P": "Number=Plur"}
INFLECTED_UPOS = {"NOUN", "VERB", "ADJ", "DET"}
ENTITY_TITLES = {"PER": "dom", "LOC": "vil", "ORG": "kas"}
CONTRACTIONS = {"di o": "do", "di os": "dos", "en o": "no", "en os": "nos", "kon un": "kun", "kon uns": "kuns"}
STEM_COUNT = 150
STEM_SLICES = {"NOUN": slice(0, 60), "VERB": slice(45, 85), "ADJ": slice(85, 110), "PROPN": slice(110, 150)}


@dataclass(eq=False)
class Word:
    form: str
    upos: str
    xpos: str
    relation: str
    head: "Word | None" = None
    entity: str = "O"

    @property
    def features(self) -> str:
        return NUMBER_FEATURES.get(self.xpos[-1], "_") if self.upos in INFLECTED_UPOS else "_"

    @property
    def lemma(self) -> str:
        return self.form[:-1] if self.features == "Number=Plur" else self.form


class SyntheticLanguage:
    def __init__(self, seed: int) -> None:
        self.rng = Random(seed)
        candidates = ["".join(syllables) for syllables in product(SYLLABLES, repeat=2)]
        self.stems = self.rng.sample(candidates, STEM_COUNT)

    def sample_stem(self, upos: str) -> str:
        stems = self.stems[STEM_SLICES[upos]]
        zipf_weights = [1 / (rank + 3) for rank in range(len(stems))]
        return self.rng.choices(stems, zipf_weights)[0]

    def generate_name(self, relation: str, head: Word) -> tuple[list[Word], Word]:
        """Return the words of a named entity with its title, and the word that heads them."""
        entity_type = self.rng.choice(list(ENTITY_TITLES))
        first_name = Word(self.sample_stem("PROPN").title(), "PROPN", "NP", relation, head, f"B-{entity_type}")
        words = [Word(ENTITY_TITLES[entity_type], "NOUN", "NT", "nmod", first_name), first_name]
        if self.rng.random() < 0.4:
            words.append(
                Word(self.sample_stem("PROPN").title(), "PROPN", "NP", "flat:name", first_name, f"I-{entity_type}")
            )
        return words, first_name

    def generate_noun_phrase(self, relation: str, head: Word, number: str, preposition: str = "") -> list[Word]:
        if number == "S" and self.rng.random() < 0.5:
            words, noun = self.generate_name(relation, head)
        else:
            suffix = NUMBER_SUFFIXES[number]
            noun = Word(self.sample_stem("NOUN") + suffix, "NOUN", f"NC{number}", relation, head)
            words = [Word(self.rng.choice(["o", "un"]) + suffix, "DET", f"D{number}", "det", noun), noun]
            if self.rng.random() < 0.4:
                words.append(Word(self.sample_stem("ADJ") + suffix, "ADJ", f"A{number}", "amod", noun))
            if relation != "nmod" and self.rng.random() < 0.2:
                words += self.generate_noun_phrase("nmod", noun, self.sample_number(), "di")
        return [Word(preposition, "ADP", "S", "case", noun), *words] if preposition else words

    def sample_number(self) -> str:
        return self.rng.choice(list(NUMBER_SUFFIXES))

    def generate_sentence(self) -> list[Word]:
        number = self.sample_number()
        verb = Word(self.sample_stem("VERB") + ("n" if number == "P" else ""), "VERB", f"V{number}", "root")
        words = [*self.generate_noun_phrase("nsubj", verb, number), verb]
        if self.rng.random() < 0.7:
            words += self.generate_noun_phrase("obj", verb, self.sample_number())
        if self.rng.random() < 0.4:
            words += self.generate_noun_phrase("obl", verb, self.sample_number(), self.rng.choice(["en", "kon"]))
        return [*words, Word(".", "PUNCT", "F", "punct", verb)]
