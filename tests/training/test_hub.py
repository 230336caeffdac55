import re
import shutil

from tests.helpers import WITHOUT_PACKAGE, flags, run_python
from tests.training.hub_stand_in import TOKEN, serving

_PUSH = """
import os, sys, huggingface_hub.constants
assert huggingface_hub.constants.ENDPOINT.startswith("http://127.0.0.1:")
from hf_rnnsearch.cli.main import main
trained, *training = sys.argv[1:]
assert main(["push", "--model", trained, "--hub_model_id", "team/numbers", "--hub_private_repo"]) == 0
assert main(["train", *training, "--push_to_hub", "--hub_token", "wrong"]) == 1
assert main(["train", *training, "--push_to_hub", "--hub_model_id", "other/readonly"]) == 1
assert not os.path.exists("run")
assert main(["train", *training, "--push_to_hub"]) == 0
assert main(["translate", "--model", "team/numbers", "six"]) == 0
"""


def test_push_then_translate_by_id_without_the_package(trained, settings, tmp_path):
    trained = shutil.copytree(trained, tmp_path / "model")
    (trained / "alignment.safetensors").write_bytes(b"counts")
    with serving() as hub:
        extra = {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HUB_OFFLINE": "0", "cwd": tmp_path}
        out = run_python("-c", _PUSH, trained, *flags(settings), HF_HOME=str(tmp_path / "a"), **extra).splitlines()
        assert (out[0], out[-1]) == ("team/numbers", "шесть")
        assert hub.repos["team/numbers"]["alignment.safetensors"] == b"counts"
        assert hub.created[0].get("private") or hub.created[0].get("visibility") == "private"
        for files in (hub.repos["team/numbers"], hub.repos["me/run"]):
            assert {"model.safetensors", "source_tokenizer.json", "modeling_rnnsearch.py", "README.md"} <= files.keys()
            assert not [name for name in files if "checkpoint" in name or name.endswith((".bin", ".pt", "run.json"))]

        snippet = re.search(r"(?s)```python\n(.*?)```", hub.repos["team/numbers"]["README.md"].decode())[1]
        program = WITHOUT_PACKAGE + snippet.replace("Your sentence.", "one two")
        assert run_python("-c", program, HF_HOME=str(tmp_path / "b"), **extra) == "[{'translation_text': 'два один'}]\n"
