import hashlib
import json
import lzma
import socket
import subprocess
import sys

import numpy as np
import pytest
from flask import Flask
from huggingface_hub import constants

from cocoascout.core.errors import UserError
from cocoascout.core.progress import silent
from cocoascout.models.backbones import BACKBONES, GRAPHS, backbone_graph, open_backbone, open_quick_vit
from cocoascout.models.quick_vit import quick_vit
from cocoascout.models.runtime import Session
from cocoascout.models.weights import Weights, fetch_weights, find_weights
from cocoascout.web.access import Access
from cocoascout.web.server import serving
from tests.models.canopy.pictures import picture

pytestmark = pytest.mark.usefixtures("own_cache")


def test_every_backbone_has_a_graph_that_names_no_machine():
    for name in BACKBONES:
        assert b"site-packages" not in lzma.decompress((GRAPHS / f"{name}.onnx.xz").read_bytes())


@pytest.mark.parametrize("name", ["mobilenetv3", "densenet121", "deit_tiny", "dinov2_small"])
def test_a_filled_graph_gives_what_timm_gives(name, leaf):
    pytest.importorskip("timm")
    import torch

    from cocoascout.models.training.torch_export import OnPictures, sized

    net, pictures = sized(name, 112, silent).eval(), leaf(1, size_px=112)[None]
    expected = OnPictures(net, lambda net, x: net(x), net.pretrained_cfg)(torch.from_numpy(pictures))
    assert open_backbone(name)(pictures)[0] == pytest.approx(expected.detach().numpy(), abs=2e-3)


def test_a_cut_backbone_is_smaller_and_takes_any_size():
    patches, token = open_backbone("deit_tiny", ("map2", "cls2"))(np.zeros((2, 48, 80, 3), np.uint8))
    assert (patches.shape, token.shape) == ((2, 3, 5, 192), (2, 192))
    assert backbone_graph("deit_tiny", ("map2", "cls2")).stat().st_size < BACKBONES["deit_tiny"].size_bytes / 3


def test_8_bits_stay_close_and_do_not_depend_on_the_batch(leaf):
    pictures = np.stack([leaf(1), 255 - leaf(2)])
    exact, rounded = (open_backbone("deit_tiny", int8=int8)(pictures)[0] for int8 in (False, True))
    assert np.linalg.norm(exact - rounded) < 0.1 * np.linalg.norm(exact)
    assert open_backbone("deit_tiny", int8=True)(pictures[:1])[0] == pytest.approx(rounded[:1], abs=0.02)


def test_a_cached_graph_that_was_cut_short_is_made_again(leaf):
    expected = open_backbone("mobilenetv3", ("map1",))(leaf(1)[None])[0]
    backbone_graph("mobilenetv3", ("map1",)).write_bytes(b"\0" * 100)
    assert np.array_equal(open_backbone("mobilenetv3", ("map1",))(leaf(1)[None])[0], expected)


def test_damaged_weights_are_refused_and_fetch_mends_them(tmp_path, monkeypatch):
    weights = BACKBONES["mobilenetv3"]
    copy = fetch_weights(weights, tmp_path, silent)
    monkeypatch.setenv("COCOASCOUT_WEIGHTS", str(tmp_path))
    copy.write_bytes(copy.read_bytes()[:-1] + b"?")
    with pytest.raises(UserError, match="are damaged"):
        open_backbone("mobilenetv3", ("map0",))
    fetch_weights(weights, None, silent)
    open_backbone("mobilenetv3", ("map0",))


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, encoding="utf-8")


def listed_models():
    """In a new process, since huggingface_hub reads its variables once."""
    return json.loads(subprocess.check_output([sys.executable, "-m", "cocoascout", "models", "list", "--json"]))


def test_the_hubs_cache_is_found_by_its_older_variable_too(run, tmp_path, monkeypatch):
    run("models", "fetch")
    monkeypatch.setenv("HUGGINGFACE_HUB_CACHE", constants.HF_HUB_CACHE)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    monkeypatch.delenv("COCOASCOUT_WEIGHTS", raising=False)
    assert {model["ready"] for model in listed_models()} == {True}


def test_another_revision_in_the_cache_is_used_only_if_it_holds_the_same_file(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    weights = Weights("net", 4, hashlib.sha256(b"ours").hexdigest(), revision="a" * 40)
    newer = tmp_path / "models--timm--net" / "snapshots" / ("b" * 40) / "model.safetensors"
    newer.parent.mkdir(parents=True)
    newer.write_bytes(b"retrained")
    assert find_weights(weights) is None
    newer.write_bytes(b"ours")
    assert find_weights(weights) == newer


def test_the_pinned_revision_is_fetched_when_the_hub_has_moved_on(tmp_path, monkeypatch):
    pinned, hub = "a" * 40, Flask("hub")

    @hub.get("/timm/net/resolve/<revision>/model.safetensors")
    def file(revision):
        commit, content = (pinned, b"ours") if revision == pinned else ("b" * 40, b"retrained")
        return content, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(content).hexdigest()}

    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    with serving(hub, Access(), 0) as url:
        monkeypatch.setenv("HF_ENDPOINT", url.rstrip("/"))
        weights = Weights("net", 4, hashlib.sha256(b"ours").hexdigest(), pinned)
        result = python(
            "from cocoascout.models.weights import Weights, get_weights;"
            f"print(get_weights({weights!r}, lambda *step: None).read_text())"
        )
    assert result.stdout == "ours\n", result.stderr


def test_a_weights_folder_needs_no_hub_no_connection_and_no_training_library(run, tmp_path, monkeypatch):
    run("models", "fetch", "--to", tmp_path / "weights")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.delenv("COCOASCOUT_WEIGHTS", raising=False)
    assert not any(model["ready"] for model in listed_models())
    monkeypatch.setenv("COCOASCOUT_WEIGHTS", str(tmp_path / "weights"))
    result = python(
        "import sys; sys.addaudithook(lambda event, _: event.startswith('socket.') and print(event));"
        "from cocoascout.models.loading import load_model; load_model('closeup');"
        "print({'huggingface_hub', 'torch', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    assert result.stdout == "set()\n", result.stderr


def test_no_network_before_the_first_download_names_the_remedy(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        monkeypatch.delenv("COCOASCOUT_WEIGHTS", raising=False)
        result = python("from cocoascout.cli.main import cli; cli(['models', 'fetch'])")
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert result.stderr.index("Downloading") < result.stderr.index("COCOASCOUT_WEIGHTS")


def test_doctor_names_the_provider_and_runs_each_model(run):
    run("models", "fetch")
    checks = {check["check"]: check for check in json.loads(run("doctor", "--json").stdout)}
    assert "ExecutionProvider" in checks["provider"]["detail"]
    assert checks["closeup"]["state"] == "ok"


@pytest.fixture(scope="module")
def leaves():
    return picture(1)[0][None, 100:296, 100:296].copy()


def test_the_quick_vit_sees_what_the_exact_one_does(leaves):
    """Plain rounding to 8 bits is off by 13% on real canopy, and turning the picture over by 67%."""
    (exact,), (quick,) = open_backbone("dinov2_small", ["map11"])(leaves), open_quick_vit("dinov2_small", 14)(leaves)
    assert quick.shape == exact.shape
    assert np.linalg.norm(quick - exact) < 0.1 * np.linalg.norm(exact)


def test_unsigned_weights_give_what_this_processors_own_choice_does(leaves):
    unsigned = Session(quick_vit(find_weights(BACKBONES["dinov2_small"]), 14, signed=False))
    assert unsigned(leaves)[0] == pytest.approx(open_quick_vit("dinov2_small", 14)(leaves)[0], abs=1e-3)


def test_doctor_loads_the_training_libraries_only_if_asked(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)  # importing it now fails
    monkeypatch.setattr("cocoascout.jobs.doctor._models", list)
    assert "lightgbm" not in run("doctor").stdout
    assert "Warning   lightgbm" in run("doctor", "--training").stdout
