import gc
import os
import shutil
import tempfile

import pytest
from filelock import FileLock
from hypothesis import settings

from tests.hub import TOKEN, Hub

# The Hub library reads these once, on import. Tests reach only this hub, never the real one.
HUB, HOME = Hub(), tempfile.mkdtemp(prefix="uaf-tests-")
os.environ.update(
    HF_ENDPOINT=HUB.url, HF_HOME=HOME, HF_HUB_DISABLE_XET="1", HF_TOKEN=TOKEN, OMP_NUM_THREADS="1"
)
for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE"):
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


gc.set_threshold(*gc.get_threshold()[:2], 1_000)  # as the command does
SLOWEST = ("test_training.py", "test_page.py", "test_project.py")


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: (*SLOWEST, item.path.name).index(item.path.name))


def trained_once(tmp_path_factory, name, data, recipe):
    """A model's folder, which all the workers share: copy it before changing it."""
    own = tmp_path_factory.getbasetemp()
    out = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "trained" / name
    out.parent.mkdir(exist_ok=True)
    with FileLock(out.with_suffix(".lock")):
        if not (out / "config.json").exists():
            from uaf.train import train  # Lightning is slow to import

            train(data, out, recipe)
    return out


def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def hub():
    return HUB


@pytest.fixture(scope="session")
def pig_model():
    import uaf

    return uaf.load("pig-context")


@pytest.fixture(scope="session")
def pig_sound():
    from uaf.signal import voices

    return voices.pig()


@pytest.fixture(scope="session")
def pig_file(tmp_path_factory, pig_sound):
    from tests.helpers import write_wav

    return write_wav(tmp_path_factory.mktemp("pig") / "pig.wav", pig_sound)


@pytest.fixture(scope="session")
def goats(tmp_path_factory):
    from tests.helpers import make_herd

    return make_herd(tmp_path_factory.mktemp("data") / "goats")


@pytest.fixture(scope="session")
def goat_model(tmp_path_factory, goats):
    """The folder of a model trained with the default recipe, made small."""
    from tests.helpers import quick

    recipe = quick("default", epochs=6, folds=2, gate_epochs=6)
    return trained_once(tmp_path_factory, "goat-calls", goats, recipe)


@pytest.fixture(scope="session")
def tiny_encoder(hub, tmp_path_factory):
    """The Hub id of a DINOv2 with random weights and almost no size."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=32, num_hidden_layers=1, num_attention_heads=2, initializer_range=0.1
    )
    transformers.Dinov2Model(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_mean": [0.5, 0.5, 0.5], "image_std": [0.2, 0.2, 0.2]}'
    )
    hub.add("tests/tiny-dino", folder)
    return "tests/tiny-dino"


@pytest.fixture(scope="session")
def aviary(tmp_path_factory):
    from tests.helpers import make_herd

    return make_herd(tmp_path_factory.mktemp("data") / "aviary", photos=True)


@pytest.fixture(scope="session")
def bird_model(tmp_path_factory, aviary, tiny_encoder):
    """The folder of a sound, photo and location model on the tiny encoder."""
    from tests.helpers import quick

    small = {"streams": {"spectrogram": {"encoder": {"kind": "conv", "layers": [[8, 2, 2]]}}}}
    recipe = quick("birds-location", epochs=12, folds=2, encoder=tiny_encoder)
    recipe = recipe.changed({"gate": False, "network": small, "augment": {"background": 0}})
    return trained_once(tmp_path_factory, "aviary", aviary, recipe)


@pytest.fixture
def two_threads():
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)
