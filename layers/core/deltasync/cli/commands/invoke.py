"""Answer a request (sync, forget, status, reconcile or health) with one line of JSON.

echo '{"op": "reconcile", "fromCursor": 1}' | deltasync invoke -
"""

import json
from argparse import ArgumentParser, Namespace

from deltasync.cli.exits import Exit, exit_for
from deltasync.cli.options import add_run_options, connect, wait_option
from deltasync.cli.progress import progress_bar
from deltasync.cli.terminal import print_json
from deltasync.errors import DeltaSyncError, InvalidRequest


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="the request, in JSON or YAML; - is standard input"
    )
    add_run_options(parser)


def execute(args: Namespace) -> Exit:
    from deltasync.cli.request_file import read_request
    from deltasync.model.result import Result

    request = read_request(args.file)
    if args.stream is not None:
        request["stream"] = args.stream
    try:
        with progress_bar() as show, connect(args, show) as client:
            answer = client.invoke(request, **wait_option(args))
    except InvalidRequest:
        raise
    except Exception as error:
        code = error.code if isinstance(error, DeltaSyncError) else DeltaSyncError.code
        print(json.dumps({"outcome": "failed", "error": code, "message": str(error)}))
        raise
    print_json(answer)
    return exit_for(answer, waited=not args.no_wait) if isinstance(answer, Result) else Exit.DONE
