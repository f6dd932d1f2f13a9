"""The card that a push uploads."""

import shutil

import pytest
from huggingface_hub import ModelCard

from uaf import ModelError
from uaf.checkpoint.hub import upload
from uaf.checkpoint.locate import locate, read_config


@pytest.fixture
def push(hub, tmp_path):
    folder = shutil.copytree(locate("pig-valence").folder, tmp_path / "my pigs")
    generated = (folder / "README.md").read_text(encoding="utf-8")

    def push(repo, edit, **options):
        (folder / "README.md").write_text(edit(generated), **{"encoding": "utf-8"} | options)
        upload(locate(folder), read_config(locate(folder)), repo, private=True)
        return ModelCard(hub.repos["model", repo].files["README.md"].decode())

    return push


@pytest.mark.parametrize("saved", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_what_was_added_is_uploaded(push, saved):
    def edit(text):
        return text.replace("library_name:", "language: de\nlibrary_name:") + "\n## Thanks\n\nTo Zoë.\n"

    card = push("tests/edited", edit, **saved)
    assert "To Zoë." in card.text and card.data.language == "de" and card.data.eval_results
    assert "--model tests/edited\n" in card.text and card.data.model_name == "edited"


def test_a_card_without_metadata_gets_it(push):
    card = push("tests/own-words", lambda text: "# My pigs\n")
    assert (
        card.text.strip() == "# My pigs" and card.data.license == "cc-by-nc-sa-4.0" and card.data.eval_results
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("cc-by-nc-sa-4.0", "mit", "make them agree"), ("library_name:", "[:", "YAML")]
)
def test_a_faulty_card_leaves_no_repo(push, hub, old, new, cause):
    with pytest.raises(ModelError, match=cause):
        push("tests/faulty-card", lambda text: text.replace(old, new))
    assert ("model", "tests/faulty-card") not in hub.repos
