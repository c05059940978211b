from pathlib import Path

import pytest

from forxa.formats.prose import find_untokenized_text, is_running_text


@pytest.mark.parametrize(
    "text",
    [
        "Chegaron onte.",
        "Si, claro",
        "Naceu en 1990.",
        "Naceu (en 1990).",
        "Dixo «ven.»",
        "¿Onde vas?",
        "我们明天见。好的",
        "ฉันชอบกินข้าวผัดมาก และเขาก็ชอบเหมือนกัน",
        "वह घर गया।",
        "ذهب إلى البيت، ثم نام",
    ],
)
def test_untokenized_text_is_recognized(text):
    assert find_untokenized_text(["", text])[0] == 2


@pytest.mark.parametrize(
    "text",
    [
        "O Sr. Pérez chegou",
        "l' homme d' ici",
        "Mercou pan , leite , etc.",
        "Ver https://example.org/a?b=c,d e 3,5",
        "我们 明天 见 。",
        "ฉัน ชอบ กิน ข้าว",
        "Donaudampfschifffahrtsgesellschaft",
        "",
    ],
)
def test_tokenized_text_is_accepted(text):
    assert find_untokenized_text([text]) is None


@pytest.mark.parametrize(
    "text",
    [
        "Ola",
        "Ola,mundo",
        "Ola, mundo\nSi, claro",
        "Bo día\nBoas noites",
        "Bo día.\n" * 20,
        "我们明天见。\n" * 20,
        "\tUn parágrafo con sangría.\n\tE outro máis.",
        "Ana:\tOnde vas tan cedo?\nBrais:\tVou á feira.",
        "Chegaron cedo á vila, e\n1 de cada 10 non ten 2 ou tres fillos\nnin casa propia.",
        "# Título\n\nUn texto en Markdown.",
        "[1] Unha nota.",
        "",
    ],
)
def test_prose_is_running_text(text):
    assert is_running_text(Path("a.txt"), text.split("\n"), ["NOUN", "."])


@pytest.mark.parametrize(
    "text",
    [
        "# text = Si.\n1\tSi\t_\t_\t_\t_\t_\t_\t_\t_",
        "1 Si _ X _ _ 0 root _ _",
        "Iria\tB-PER\nvai\tO",
        "Iria\tNOUN",
        "Sr.,B-PER\nvai,O",
        "word;tag\nIria;X",
        'text,label\n"Bo, bonito e barato",pos',
        "Iria B-PER\nvai O",
        "can NOUN\ngato NOUN\n. .",
        "O\ncan\nladra\n.\n\n" * 3,
        '{"tokens": ["Iria", "vai"]}',
    ],
)
def test_labelled_files_and_word_lists_are_not_running_text(text):
    assert not is_running_text(Path("a.txt"), text.split("\n"), ["NOUN", "."])
