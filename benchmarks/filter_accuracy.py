"""Measure what `forxa filter` keeps of Galician, Spanish and Portuguese text with generated copies and stubs."""

import argparse
import bz2
import json
import lzma
import random
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from forxa.cli import main as run_forxa

UD = "mirror/raw.githubusercontent.com/UniversalDependencies"
PARLIAMENT_DUMP = "data/dumps/parlamint-gl-as-dump.xml.bz2"
CC0_SENTENCES = "data/galician/cc0-sentences.txt.xz"
TREEBANKS = {
    "Galician: TreeGal and CTG": f"{UD}/UD_Galician-*/r2.6/*.conllu",
    "Spanish: GSD": "data/spanish/ud_v2.2/*.conllu",
    "Portuguese: Bosque": f"{UD}/UD_Portuguese-Bosque/r2.14/*.conllu",
}
SQUAD_FILE = "data/spanish/mlqa/dev-context-es-question-es.json"
SOURCE_SIZE = 8000  # speeches or sentences, for both parts together
MAX_SENTENCES = 12
MIN_SPEECH_WORDS = 50  # shorter speeches are mostly the chair's formulas, which are true near-duplicates
MIN_ORIGINAL_WORDS = 30
COPIES_PER_KIND = 200
STUB_PATTERNS = {
    "dev": "{name} é unha parroquia que se localiza no concello de {name}. Segundo o padrón municipal de {number} "
    "tiña {number} habitantes ({number} mulleres e {number} homes) distribuídos en {number} entidades de poboación.",
    "test": "{name} é un asteroide do cinto principal, descuberto o {number} de marzo de {number} por {name} {name} "
    "desde o observatorio de {name}. Ten un diámetro de {number} quilómetros e completa unha órbita arredor do Sol "
    "cada {number} días.",
}

LabelledText = tuple[str, str]


def read_speeches(data_directory: Path) -> Iterator[str]:
    with bz2.open(data_directory / PARLIAMENT_DUMP) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag.endswith("}text") and element.text:
                yield element.text.replace("\n\n", "\n")
            element.clear()


def read_cc0_sentences(data_directory: Path) -> Iterator[str]:
    with lzma.open(data_directory / CC0_SENTENCES, "rt", encoding="utf-8") as file:
        yield from map(str.strip, file)


def group_sentences(sentences: list[str], rng: random.Random) -> Iterator[str]:
    """Yield documents of 1 to MAX_SENTENCES consecutive sentences, in paragraphs of three on average."""
    remaining = iter(sentences)
    while group := list(islice(remaining, rng.randint(1, MAX_SENTENCES))):
        yield "".join(sentence + rng.choice("  \n") for sentence in group).strip()


def select_part(texts: list[str], part: str) -> list[str]:
    texts = list(dict.fromkeys(texts))
    return texts[: len(texts) // 2] if part == "dev" else texts[len(texts) // 2 :]


def read_documents(data_directory: Path, part: str, rng: random.Random) -> list[LabelledText]:
    sentence_lists = {"Galician: CC0 sentences": list(islice(read_cc0_sentences(data_directory), SOURCE_SIZE))}
    for label, pattern in TREEBANKS.items():
        lines = [line for path in sorted(data_directory.glob(pattern)) for line in path.read_text().splitlines()]
        sentence_lists[label] = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
    speeches = [
        text for text in islice(read_speeches(data_directory), SOURCE_SIZE) if len(text.split()) >= MIN_SPEECH_WORDS
    ]
    articles = json.loads((data_directory / SQUAD_FILE).read_bytes())["data"]
    contexts = [paragraph["context"] for article in articles for paragraph in article["paragraphs"]]
    documents = [("Galician: parliament speeches", text) for text in select_part(speeches, part)]
    documents += [("Spanish: MLQA", text) for text in select_part(contexts, part)]
    for label, sentences in sentence_lists.items():
        documents += [(label, text) for text in group_sentences(select_part(sentences, part), rng)]
    rng.shuffle(documents)
    return documents


def replace_words(text: str, fraction: float, vocabulary: list[str], rng: random.Random) -> str:
    words = text.split(" ")
    for index in rng.sample(range(len(words)), max(round(fraction * len(words)), 1)):
        words[index] = rng.choice(vocabulary)
    return " ".join(words)


def generate_copies(originals: list[str], rng: random.Random) -> Iterator[LabelledText]:
    vocabulary = " ".join(originals).split()
    edits = {
        "2% of the words replaced": lambda text: replace_words(text, 0.02, vocabulary, rng),
        "5% of the words replaced": lambda text: replace_words(text, 0.05, vocabulary, rng),
        "last fifth cut": lambda text: text[: len(text) * 4 // 5],
        "a line added": lambda text: f"{text}\n{' '.join(rng.sample(vocabulary, 8))}",
        "sentences shuffled": lambda text: ". ".join(rng.sample(parts := text.split(". "), len(parts))),
        "case and punctuation changed": lambda text: text.lower().replace(",", "").replace("\n", " "),
    }
    for kind, edit in edits.items():
        yield from ((f"Copies: {kind}", edit(text)) for text in rng.sample(originals, COPIES_PER_KIND))


def generate_stubs(pattern: str, names: list[str], rng: random.Random) -> Iterator[LabelledText]:
    for _ in range(COPIES_PER_KIND * 5):
        text = pattern
        while "{" in text:
            text = text.replace("{name}", rng.choice(names), 1).replace("{number}", str(rng.randint(1, 2020)), 1)
        yield "Copies: stubs of one pattern", text


def build_mixture(data_directory: Path, part: str, seed: int) -> list[LabelledText]:
    """The copies follow their originals, so that the copy is the one to remove."""
    rng = random.Random(seed)
    documents = read_documents(data_directory, part, rng)
    originals = [text for label, text in documents if label.startswith("Galician")]
    originals = [text for text in originals if len(text.split()) >= MIN_ORIGINAL_WORDS]
    names = sorted({word for word in " ".join(originals).split() if word.istitle() and word.isalpha()})
    copies = [*generate_copies(originals, rng), *generate_stubs(STUB_PATTERNS[part], names, rng)]
    return documents + rng.sample(copies, len(copies))


def measure_removal(mixture: list[LabelledText], flags: list[str]) -> dict[str, tuple[int, float]]:
    """Return the document count and the fraction removed for each label, and for the part of it before the colon."""
    with TemporaryDirectory() as directory:
        articles, output, statistics = (str(Path(directory, name)) for name in ("articles", "output", "statistics"))
        Path(articles).write_text("".join(json.dumps({"label": label, "text": text}) + "\n" for label, text in mixture))
        run_forxa(["filter", articles, "--language=gl", "--out", output, "--statistics", statistics, *flags])
        kept_labels = [json.loads(line)["label"] for line in Path(output).read_bytes().splitlines()]
    totals, kept_counts = (
        Counter(key for label in labels for key in (label, label.partition(":")[0]))
        for labels in ([label for label, _ in mixture], kept_labels)
    )
    return {key: (total, 1 - kept_counts[key] / total) for key, total in sorted(totals.items())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to forxa filter.")
    parser.add_argument("data", type=Path, help="the directory of FORXA_TEST_DATA")
    parser.add_argument("--part", choices=("dev", "test"), default="test", help="first or second half of each source")
    parser.add_argument("--seed", type=int, default=2)
    args, flags = parser.parse_known_args()
    for label, (count, fraction) in measure_removal(build_mixture(args.data, args.part, args.seed), flags).items():
        print(f"{label:45}{count:7,} documents{fraction:8.1%} removed")


if __name__ == "__main__":
    main()
