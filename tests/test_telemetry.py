"""No dependency records or reports what a user does."""

import pytest

from hf_rnnsearch import export_model
from tests.helpers import ROOT, run_python

# Undoes whatever this process, or the shell, has already turned off.
DEFAULTS = """import os
for name in [name for name in os.environ if "TELEMETRY" in name or name in ("DO_NOT_TRACK", "XDG_CACHE_HOME")]:
    del os.environ[name]
"""


@pytest.mark.parametrize("exported", [False, True])
def test_translating_writes_nothing_in_the_home_folder(trained, tmp_path, exported):
    (home := tmp_path / "home").mkdir()
    if exported:
        export_model(trained, tmp_path / "out")
        program, cwd = "from translate import translate", tmp_path / "out"
    else:
        program, cwd = (
            f"import hf_rnnsearch as h; translate = h.Translator.from_pretrained({str(trained)!r}).stream",
            ROOT,
        )
    assert run_python("-c", f"{DEFAULTS}{program}; print(*translate(['six']))", cwd=cwd, HOME=str(home)) == "шесть\n"
    assert list(home.rglob("*")) == []


def test_libraries_that_were_imported_first_are_told_too():
    program = f"""{DEFAULTS}import sys, unittest.mock, huggingface_hub.constants as hub
sys.modules["onnxruntime"] = onnxruntime = unittest.mock.Mock()
assert not hub.HF_HUB_DISABLE_TELEMETRY
import hf_rnnsearch.runtime.onnx_engine
print(hub.HF_HUB_DISABLE_TELEMETRY, onnxruntime.disable_telemetry_events.called)"""
    assert run_python("-c", program) == "True True\n"


def test_loading_a_data_set_is_not_reported(monkeypatch):
    from hf_rnnsearch.data.hub import datasets

    sessions = []
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(datasets.load, "get_session", lambda: sessions.append("opened"))
    datasets.load.increase_load_count("json")  # `load_dataset` calls this
    assert sessions == []
