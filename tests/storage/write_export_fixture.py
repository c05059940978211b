"""Write fixtures/onnx1 with the installed code: an export that has every graph, and the torch tagger's output.

The relation scorer and the segmenter are reduced, to keep the fixture small.
"""

import tempfile
from pathlib import Path

from forxa.cli import main
from forxa.finetune import segmenter_training
from forxa.formats.registry import SENTENCES
from forxa.formats.tokens import get_tokens

FIXTURES = Path(__file__).with_name("fixtures")
MACHINE_FLAGS = ["--device=cpu", "--precision=fp32"]

if __name__ == "__main__":
    select_shape = segmenter_training.select_network_shape
    segmenter_training.select_network_shape = lambda *args: select_shape(*args)._replace(hidden_size=8)
    export, expected = FIXTURES / "onnx1" / "joint", FIXTURES / "onnx1" / "expected.conllu"
    with tempfile.TemporaryDirectory() as directory:
        tagger, train = f"{directory}/tagger", Path(directory, "train.conllu")
        main(["generate", f"--out={directory}/data"])
        sentences = SENTENCES.read(Path(directory, "data", "small-train.conllu"), None)
        sentences = [sentence for sentence in sentences if any(token.words for token in get_tokens(sentence))]
        train.write_text("".join(SENTENCES.serialize(sentences[:10])), "utf-8")
        flags = [f"--encoder={FIXTURES / 'format2' / 'encoder'}", f"--train={train}", "--epochs=10"]
        flags += ["--relation-size=4", "--segmenter-epochs=10"]
        main(["finetune", "--task=joint", *flags, *MACHINE_FLAGS, f"--out={tagger}"])
        main(["export", tagger, f"--out={export}"])
        main(["tag", tagger, str(FIXTURES / "format3" / "input.txt"), *MACHINE_FLAGS, f"--out={expected}"])
    (export / "README.md").unlink()
