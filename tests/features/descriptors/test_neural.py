import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from likewise.features.descriptors.neural import checkpoints, lazy
from likewise.features.descriptors.neural import descriptor as neural_descriptor
from likewise.features.descriptors.neural.descriptor import Batcher
from likewise.features.descriptors.neural.siglip import TEXT_TOWERS
from likewise.features.descriptors.registry import MODELS, NEURAL
from likewise.features.errors import ModelUnavailable
from tests.models import needs_transformers, require_model

SUBJECTS = ("cat", "coffee", "rocket", "astronaut")


@pytest.fixture(scope="module")
def photos(demo_folder):
    return [np.asarray(Image.open(demo_folder / s / f"{s}-gold-{n}.jpg")) for n in (1, 2) for s in SUBJECTS]


@pytest.fixture(params=MODELS)
def descriptor(request):
    require_model(request.param)
    return NEURAL[request.param]


def test_two_crops_of_one_subject_are_each_others_nearest(descriptor, photos):
    first, second = np.split(descriptor.describe(photos), 2)
    assert (first @ second.T).argmax(axis=1).tolist() == [0, 1, 2, 3]


@needs_transformers
@pytest.mark.parametrize("name", NEURAL)
def test_the_eight_bit_graph_agrees_with_the_makers_model_as_a_gpu_would_run_it(name, photos, monkeypatch):
    require_model(name)
    monkeypatch.setattr(neural_descriptor, "gpu", lambda: "cpu")
    makers = replace(NEURAL[name], host=None, for_cpu=out_of_memory)
    photos = photos[:4]
    if NEURAL[name].host:  # Without a clear subject, a slightly other token moves the mask and the crops.
        photos = [np.pad(photo, ((50, 50), (50, 50), (0, 0)), constant_values=255) for photo in photos]
    cosines = (NEURAL[name].describe(photos) * makers.describe(photos)).sum(axis=1)
    assert (np.median(cosines) if NEURAL[name].host else cosines.min()) > 0.97


@needs_transformers
@pytest.mark.parametrize(("name", "padding"), [("siglip", 1), ("siglip2", 0)])
def test_words_get_the_vector_of_the_makers_model(name, padding):
    require_model(name)
    import torch
    from tokenizers import Tokenizer
    from transformers import SiglipModel

    folder, text = NEURAL[name].checkpoint.folder(), "a dog on a beach"
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    with torch.inference_mode():
        padded = torch.tensor([ids + [padding] * (64 - len(ids))])
        [expected] = SiglipModel.from_pretrained(folder).text_model(padded).pooler_output.numpy()
    assert TEXT_TOWERS[name].get()(text) @ expected / np.linalg.norm(expected) > 0.98


@pytest.mark.slow
def test_a_given_folder_serves_offline_and_a_damaged_file_in_it_is_named(tmp_path, monkeypatch):
    require_model("dinov2")
    checkpoint = NEURAL["dinov2"].checkpoint
    cached, own = checkpoint.folder(), tmp_path / "dinov2-small"
    own.mkdir()
    for name in checkpoint.files:
        (own / name).symlink_to((cached / name).resolve())
    monkeypatch.setenv("LIKEWISE_MODELS", str(tmp_path))
    monkeypatch.delattr(checkpoints.Checkpoint, "_downloaded")
    assert checkpoint.folder() == own
    (own / "config.json").unlink()
    (own / "config.json").write_text("{}")
    with pytest.raises(ModelUnavailable, match=r"config.json is unreadable, damaged.*likewise models dinov2"):
        checkpoint.folder()


def test_a_download_tells_how_far_it_is_while_it_lasts(monkeypatch):
    checkpoint, seen = replace(NEURAL["dinov2-fast"].checkpoint), []

    def download(*_, tqdm_class, **__):
        with tqdm_class(total=88, initial=8, disable=True) as bar:
            bar.update(30)
            seen.append(checkpoint.download.bytes)
        raise OSError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr(checkpoints.Checkpoint, "_at_hand", lambda *_: None)
    with pytest.raises(ModelUnavailable):
        checkpoint.folder()
    assert (seen, checkpoint.download.bytes) == ([(38, 88)], None)


def test_without_the_extra_the_error_names_the_command(monkeypatch):
    monkeypatch.setattr(checkpoints, "_PACKAGES", ("a_package_that_is_absent",))
    with pytest.raises(ModelUnavailable, match=r"run.py install neural"):
        replace(NEURAL["dinov2"]).describe([])


@pytest.mark.slow
def test_the_service_imports_no_optional_package_at_start():
    probe = "import sys, likewise.app.api.application;"
    probe += "print({'onnxruntime', 'torch', 'onnx'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


def test_a_failed_load_is_tried_again_only_after_a_while(monkeypatch):
    attempts, clock = [], [100.0]

    def load():
        attempts.append(clock[0])
        if len(attempts) == 1:
            raise ModelUnavailable("no network")
        return "model"

    monkeypatch.setattr(lazy, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    model = lazy.Lazy(load)
    for _ in range(2):
        with pytest.raises(ModelUnavailable, match="no network"):
            model.get()
    clock[0] = 200.0
    assert (model.get(), model.get(), attempts) == ("model", "model", [100, 200])


@pytest.fixture(scope="module")
def cpu_network():
    require_model("dinov2")
    return NEURAL["dinov2"].for_cpu(NEURAL["dinov2"].checkpoint.folder())


def out_of_memory(*_):
    raise RuntimeError("CUDA out of memory")


@pytest.mark.parametrize(
    "faults",
    [
        {"gpu": out_of_memory},
        {"on_device": out_of_memory},
        {"on_device": lambda *_: Batcher(out_of_memory)},
        {"on_device": lambda *_: lambda _: np.full(384, np.nan, np.float32)},
    ],
    ids=["driver", "loading", "running", "not a number"],
)
@pytest.mark.slow
def test_the_cpu_takes_over_from_a_gpu_that_fails(photos, cpu_network, monkeypatch, caplog, faults):
    for name, part in ({"gpu": lambda: "cuda"} | faults).items():
        monkeypatch.setattr(neural_descriptor, name, part)
    failing = replace(NEURAL["dinov2"], for_torch=lambda _: None, for_cpu=lambda _: cpu_network)
    vectors = failing.describe(photos[:2])
    np.testing.assert_allclose(vectors, NEURAL["dinov2"].describe(photos[:2]), atol=0.05)
    assert caplog.text.count("The GPU cannot run the model") == 1


@pytest.mark.slow
def test_a_gpu_that_works_spares_the_cpu_its_model(photos, monkeypatch):
    require_model("dinov2")
    monkeypatch.setattr(neural_descriptor, "gpu", lambda: "cuda")
    monkeypatch.setattr(neural_descriptor, "on_device", lambda *_: lambda _: np.ones(384, np.float32))
    on_gpu = replace(NEURAL["dinov2"], for_torch=lambda _: None, for_cpu=out_of_memory)
    np.testing.assert_allclose(on_gpu.describe(photos[:1]), 384**-0.5, rtol=1e-5)


def test_pictures_that_wait_for_a_gpu_form_one_batch_and_get_their_own_vectors():
    sizes, release = [], threading.Event()

    def run(batch):
        sizes.append(len(batch))
        release.wait(10)
        return batch * 2

    batcher = Batcher(run)
    with ThreadPoolExecutor(5) as pool:
        results = [pool.submit(batcher, np.full(3, n, np.float32)) for n in range(5)]
        while sum(sizes) + len(batcher._waiting) < 5:
            release.wait(0.01)
        release.set()
    assert [result.result()[0] for result in results] == [0, 2, 4, 6, 8]
    assert len(sizes) <= 2
