"""Write fixtures/format3 with the installed code: a joint tagger with a segmenter, and its output on running text.

The tagger has no parser and the segmenter's hidden size is reduced, to keep the fixture small.
"""

import tempfile
from pathlib import Path

from forxa.cli import main
from forxa.finetune import segmenter_training
from forxa.formats.registry import SENTENCES
from forxa.formats.tokens import build_running_text, get_tokens

FIXTURES = Path(__file__).with_name("fixtures")
MACHINE_FLAGS = ["--device=cpu", "--precision=fp32"]

if __name__ == "__main__":
    select_shape = segmenter_training.select_network_shape
    segmenter_training.select_network_shape = lambda *args: select_shape(*args)._replace(hidden_size=8, layer_count=2)
    tagger, text = FIXTURES / "format3" / "joint", FIXTURES / "format3" / "input.txt"
    with tempfile.TemporaryDirectory() as directory:
        main(["generate", f"--out={directory}"])
        sentences = SENTENCES.read(Path(directory, "small-train.conllu"), None)
        sentences = [sentence for sentence in sentences if any(token.words for token in get_tokens(sentence))]
        unparsed = [sentence.replace_column("head", ["_"] * len(sentence)) for sentence in sentences[:10]]
        (train := Path(directory, "train.conllu")).write_text("".join(SENTENCES.serialize(unparsed)), "utf-8")
        flags = [f"--encoder={FIXTURES / 'format2' / 'encoder'}", f"--train={train}", "--layer-mix=true"]
        main(["finetune", "--task=joint", *flags, "--segmenter-epochs=15", *MACHINE_FLAGS, f"--out={tagger}"])
    (tagger / "README.md").unlink()
    text.write_text(build_running_text(sentences[10:16]), "utf-8")
    main(["tag", str(tagger), str(text), *MACHINE_FLAGS, f"--out={text.with_name('expected.conllu')}"])
