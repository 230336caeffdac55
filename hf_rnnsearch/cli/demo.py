"""Try a model on a local web page."""

from argparse import ArgumentParser, Namespace

from ..runtime.errors import InputError
from .options import ONE_MODEL, add_translator_options, open_translator


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: this machine only)")
    parser.add_argument("--port", type=int, help="(default: the first free one from 7860)")
    parser.add_argument("--share", action="store_true", help="also publish the page through Gradio's servers")
    add_translator_options(parser, precision="fp32", **ONE_MODEL)


def run(arguments: Namespace) -> None:
    if arguments.port is not None and not 0 < arguments.port < 2**16:
        raise InputError(f"--port must be from 1 to 65535; got {arguments.port}.")

    from ..views.demo import launch_demo, require_gradio

    require_gradio()
    launch_demo(
        open_translator(arguments, arguments.model), host=arguments.host, port=arguments.port, share=arguments.share
    )
