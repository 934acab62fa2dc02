"""Score a config's test data with nothing learned: `fixed.py HOW CONFIG FOLDER`.

HOW is `service` (no edits), `untrained` (the policy as it is built), or `recase` (the best on
development data of three blanket changes of letter case).
"""

import json
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.common.util import prepare_environment
from allennlp.data import DatasetReader

from wsub_allennlp.core.edits import Rewrite
from wsub_allennlp.core.values import Example
from wsub_allennlp.evaluation.scores import score
from wsub_allennlp.models.paper.vocabularies import read_source

Rewriter = Callable[[Sequence[Example]], list[Rewrite]]


def respelling(change: Callable[[str], str]) -> Rewriter:
    def rewrite(example: Example) -> Rewrite:
        edits = (example.edit(i, i + 1, change(word)) for i, word in enumerate(example.words))
        return Rewrite(example.text, (edit for edit in edits if edit.old != edit.new))

    return lambda examples: list(map(rewrite, examples))


def recasings(source: dict[str, Any]) -> dict[str, Rewriter]:
    examples = read_source(DatasetReader.from_params(Params(source["reader"])), source["path"])
    counts = Counter(word for example in examples for word in example.words[1:])
    usual = {word.lower(): word for word, _ in reversed(counts.most_common())}
    return {
        "lower": respelling(str.lower),
        "title": respelling(str.capitalize),
        # A word that the source lacks is taken for a name.
        "usual": respelling(lambda word: usual.get(word.lower(), word.capitalize())),
    }


def main(how: str, config_path: str, folder: str) -> None:
    import_module("wsub_allennlp.plugin")
    config = json.loads(Path(config_path).read_text())
    Path(folder).mkdir(exist_ok=True)
    params = Params(config).duplicate()
    prepare_environment(params)
    del params["include_in_archive"]
    run: Any = TrainModel.from_params(params, serialization_dir=folder, local_rank=0)
    reader, policy = run.evaluation_data_loader.reader, run.model.eval()

    def scores(rewriter: Rewriter, split: str) -> dict[str, float]:
        examples = reader.examples(config[f"{split}_data_path"])
        rewrites = rewriter(examples)
        answers = run.trainer.client.ask([rewrite.sent for rewrite in rewrites])
        return score(
            policy.task, examples, list(map(Rewrite.restore, rewrites, answers, strict=True))
        )

    if how == "recase":
        options = recasings(config["trainer"]["source"])
        how = max(options, key=lambda name: scores(options[name], "validation")["f1"])
    else:
        options = {"service": respelling(str), "untrained": policy.rewrite}
    metrics = {f"test_{name}": value for name, value in scores(options[how], "test").items()}
    (Path(folder) / "metrics.json").write_text(json.dumps({"how": how, **metrics}))


if __name__ == "__main__":
    main(*sys.argv[1:])
