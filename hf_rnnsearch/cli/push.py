"""Upload a saved model, with its tokenizer, code and card, to the Hugging Face Hub."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import Once, add_class_option


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", required=True, action=Once, type=Path, help="a saved model's folder")
    parser.add_argument("--hub_model_id", help="owner/name (default: the folder's name, under your account)")
    parser.add_argument(
        "--hub_private_repo", action="store_true", default=None, help="create the repository as private"
    )
    add_class_option(parser)


def run(arguments: Namespace) -> None:
    from ..publishing.hub import push_model

    repo_id = arguments.hub_model_id or arguments.model.resolve().name
    print(push_model(arguments.model, repo_id, private=arguments.hub_private_repo))
