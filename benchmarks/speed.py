"""Every feature through every interface, beside the peers: `python -m benchmarks.speed [PART]...`.

Each part is a function here, such as `barn`, and runs alone. Run it on a quiet machine.
Times are medians of warm runs, in seconds, on all cores.
"""

import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from gradio_client import Client, handle_file

import uaf
from benchmarks import page
from benchmarks.common import Results, birdnet_file, machine, timed
from benchmarks.inputs import FOLDER_FILES, barn_hour, barn_mp3, dense, many_calls, phone_photo
from tests.helpers import serving
from uaf.birdnet.network import RATE as BIRDNET_RATE
from uaf.nn.layers import folded
from uaf.nn.network import Network
from uaf.predict.sweep import NoiseSweep
from uaf.signal.decode import Clip, Recording
from uaf.train.recipe import read_recipe

UAF = str(Path(sys.executable).with_name("uaf"))
LENGTHS = {"0.3 s": (0.3, 9), "30 s": (30, 7), "1 hour": (3600, 1)}  # seconds, and repeats
ROUNDS = 5
results = Results("speed")


def paper_forward(tuned: bool, chunks: int) -> float:
    """The paper's two ResNet-18s on ready-made features, at their best batch size.

    `tuned` gives them our own tricks too: folded batch norm and channels-last kernels.
    """
    recipe = read_recipe("paper")
    network = Network(recipe.network, recipe.sound, 17).eval()
    layout = torch.channels_last if tuned else torch.contiguous_format
    network = (folded(network) if tuned else network).to(memory_format=layout)

    @torch.inference_mode()
    def forward(batch: int, count: int) -> None:
        for stream in map(network.stream, network.names):
            maps = stream.maps(torch.randn(1, 6400)).repeat(batch, 1, 1, 1).contiguous(memory_format=layout)
            for _ in range(count // batch):
                stream.encoder(maps)

    best = min((2, 4, 8, 16), key=lambda size: timed(partial(forward, size, 32), 1))
    return timed(partial(forward, best, chunks), 1, warm=False)


def against_the_paper() -> None:
    model, file = uaf.load("pig-context"), dense("pigs", 240)
    systems = {
        "uaf": partial(timed, partial(_record, model, file), 9),
        "paper": partial(paper_forward, False, 5 * 240),
        "paper, tuned": partial(paper_forward, True, 5 * 240),
    }
    # In turns, as the speed of shared cores drifts.
    rounds = np.array([[system() for system in systems.values()] for _ in range(ROUNDS)])
    found = dict(zip(systems, np.median(rounds, axis=0).tolist(), strict=True))
    found |= {f"times {name}": round(found[name] / found["uaf"], 1) for name in list(systems)[1:]}
    by_round = (rounds[:, 1] / rounds[:, 0]).round().tolist()
    results["pig-context, 4 minutes"] = {**found, "times paper, by round": by_round}


def against_birdnet() -> None:
    from ai_edge_litert.interpreter import Interpreter

    birds, file = uaf.load("garden-birds"), dense("birds", 240)
    interpreter = Interpreter(str(birdnet_file()), num_threads=torch.get_num_threads())
    interpreter.allocate_tensors()

    def birdnet() -> None:
        for window in Recording(Clip(file)).read(BIRDNET_RATE).reshape(-1, 1, 3 * BIRDNET_RATE):
            interpreter.set_tensor(interpreter.get_input_details()[0]["index"], window)
            interpreter.invoke()

    theirs, ours = timed(birdnet, 3), timed(lambda: birds.predict(file).to_dict(), 5)
    results["garden-birds, 4 minutes"] = {"birdnet": theirs, "uaf": ours, "times": round(theirs / ours, 1)}


def library() -> None:
    model = uaf.load("pig-context")
    results["library"] = {
        name: timed(partial(_record, model, dense("pigs", seconds)), repeats)
        for name, (seconds, repeats) in LENGTHS.items()
    }


def barn() -> None:
    model, file = uaf.load("pig-context"), barn_hour()
    seconds, events = timed(partial(_record, model, file), 3), len(model.predict(file).events)
    results["an hour of barn"] = {
        "seconds": seconds,
        "times real time": round(3600 / seconds),
        "events": events,
    }


def folder() -> None:
    model, files = uaf.load("pig-context"), sorted(many_calls().iterdir())
    list(model.predict_many(files[::10]))
    seconds = timed(lambda: [result.to_dict() for result in model.predict_many(files)], 1, warm=False)
    results["short calls"] = {"seconds": seconds, "files a second": round(FOLDER_FILES / seconds)}


def photo() -> None:
    """The slider's steps are timed without the page, for which see `timings`."""
    model, files = uaf.load("garden-birds"), (dense("birds", 30), phone_photo())
    sweep = NoiseSweep(model, *files, stretch=(None, None))
    results["30 s and a photo"] = {
        "answer": timed(partial(_record, model, *files), 7),
        "slider's steps": timed(lambda: list(sweep.sweep()), 3),
    }


def _record(model: uaf.Model, *files: Path) -> object:
    return model.predict(*files).to_dict()


def cli() -> None:
    def predict(path: Path, *options: object) -> None:
        command = [UAF, "predict", path, "--format", "jsonl", *(options or ("--model", "pig-context"))]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)

    found = {
        name: timed(partial(predict, dense("pigs", seconds)), min(repeats, 3), warm=False)
        for name, (seconds, repeats) in LENGTHS.items()
    }
    found["folder"] = timed(partial(predict, many_calls()), 1, warm=False)
    found["30 s and a photo"] = timed(
        partial(predict, dense("birds", 30), "--model", "garden-birds", "--photo", phone_photo()),
        1,
        warm=False,
    )
    found["--help"] = timed(lambda: subprocess.run([UAF, "--help"], check=True, capture_output=True), 7)
    results["cli"] = found


def memory() -> None:
    one, ten = (_peak_memory(barn_mp3(hours)) for hours in (1, 10))
    results["MP3"] = {"1 hour": one, "10 hours": ten, "growth": round(ten["peak MB"] / one["peak MB"] - 1, 3)}


def _peak_memory(file: Path) -> dict[str, float]:
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryDirectory() as scratch:
        command = [UAF, "predict", str(file), "--model", "pig-context", "--out", f"{scratch}/out.jsonl"]
        with subprocess.Popen(command) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
                time.sleep(0.02)
    assert process.returncode == 0
    return {"seconds": round(time.perf_counter() - started, 1), "peak MB": peak // 1024}


def http() -> None:
    call, started = dense("pigs", 0.3), time.perf_counter()
    with serving(UAF, "app") as url:
        client = Client(url, verbose=False)

        def predict(audio: Path, model: str = "pig-context", photo: Path | None = None) -> None:
            record = client.predict(
                audio=handle_file(audio), model=model, photo=photo and handle_file(photo), api_name="/predict"
            )
            assert record["error"] is None

        predict(call)
        found = {"start to first answer": round(time.perf_counter() - started, 2)}
        found |= {
            name: timed(partial(predict, dense("pigs", seconds)), repeats, warm=repeats > 1)
            for name, (seconds, repeats) in LENGTHS.items()
        }
        found["30 s and a photo"] = timed(
            partial(predict, dense("birds", 30), "garden-birds", phone_photo()), 3
        )
        some = sorted(many_calls().iterdir())[:: FOLDER_FILES // 50]
        found["files a second, one caller"] = float(
            np.round(len(some) / timed(lambda: list(map(predict, some)), 1, warm=False), 1)
        )
    results["http"] = found


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (
            against_the_paper,
            against_birdnet,
            barn,
            folder,
            photo,
            memory,
            library,
            cli,
            http,
            page.timings,
            page.crowd,
        )
    }
    results["machine"] = machine()
    for name in sys.argv[1:] or parts:
        parts[name]()
