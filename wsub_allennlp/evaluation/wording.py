"""The verdict in plain words, for the terminal and the page alike."""

from wsub_allennlp.evaluation.results import Results, SystemResult

METRICS = {
    "token_f1": "Token F1",
    "macro_f1": "Macro F1",
    "span_f1": "Span F1",
    "accuracy": "Accuracy",
}
_SYSTEMS = {
    "service": "the service alone",
    "recase": "the service with letter case corrected",
    "rules": "the service with word rules",
    "substitution": "the service with learned rewriting",
    "local": "the local model",
    "stacked": "the service combined with the local model",
    "tri_training": "the tri-trained local model",
}


def describe(name: str) -> str:
    return _SYSTEMS.get(name, name)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def signed(points: float) -> str:
    """One decimal, or two where one would hide which side of zero it is on."""
    return f"{points:+.{2 if abs(points) < 0.05 else 1}f}" if points else "0.0"


def between(interval: tuple[float, float]) -> str:
    return " to ".join(map(signed, interval))


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.2g}" if 0.0001 <= amount < 0.01 else f"${amount:,.2f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def is_worse(results: Results) -> bool:
    return results.systems[results.chosen].interval[1] < 0


def headline(results: Results) -> str:
    chosen = describe(results.chosen)
    reference = "the service as it is" if results.has_service else describe(results.reference)
    if not results.test_size:
        return "Nothing could be tested: no test row was answered."
    if results.verdict == "change_nothing":
        return f"Change nothing: keep {reference}." if results.has_service else f"Use {reference}."
    if is_worse(results):
        return f"Keep {reference}: {chosen} turned out worse."
    if results.verdict == "not_proven":
        return f"Not proven: {chosen} may be no better than {reference}."
    if results.has_service and not results.systems[results.chosen].queries_per_1000:
        return f"Better: use {chosen}. The service can be dropped."
    return f"Better: use {chosen}."


def explanation(results: Results) -> list[str]:
    """Paragraphs: what was measured, what to do about it, and what was left out."""
    if not results.test_size:
        return [*_gaps(results), "Check the service and the budget, then fit again."]
    if results.verdict == "change_nothing":
        return [*_unchanged(results), *_gaps(results)]
    chosen, reference = results.systems[results.chosen], results.systems[results.reference]
    measured = (
        f"On {count(results.test_size, 'test row')} that played no part in training or choosing "
        f"it, {describe(results.chosen)} scored {chosen.score:.1f} out of 100, against "
        f"{reference.score:.1f} for {describe(results.reference)}. It fixed "
        f"{count(chosen.fixed, 'row')} and broke {chosen.broken:,}. Allowing for chance, the true "
        f"difference is likely to be from {between(chosen.interval)} points."
    )
    return [measured, *_advice(results, chosen), *_gaps(results)]


def _unchanged(results: Results) -> list[str]:
    scored = (
        f"{sentence(describe(results.reference))} scored "
        f"{results.systems[results.reference].score:.1f} out of 100 on "
        f"{count(results.test_size, 'test row')}."
    )
    if len(results.systems) == 1:
        return [f"{scored} No other system was fitted."]
    paragraphs = [f"{scored} Nothing else did clearly better on the rows used for choosing."]
    if ahead := [name for name, system in results.systems.items() if system.interval[0] > 0]:
        best = max(ahead, key=lambda name: results.systems[name].score)
        paragraphs.append(
            f"On the test rows, {describe(best)} was ahead. A winner picked after the test may "
            "just be lucky, so confirm it on newly labelled rows before you switch."
        )
    return paragraphs


def _advice(results: Results, chosen: SystemResult) -> list[str]:
    if results.verdict == "better":
        return _running_costs(results, chosen) if results.has_service else []
    keep = f"`wsub predict` uses the chosen system unless you add `--system {results.reference}`."
    if is_worse(results):
        return [f"It looked best before the test, but the loss is too large to be chance. {keep}"]
    if chosen.gain <= 0:
        return [
            f"It did {'worse' if chosen.gain else 'no better'} on the test rows, so no realistic "
            f"number of further labels is likely to prove it better. {keep}"
        ]
    if results.labels_needed is None:
        return ["The gain is so small that no realistic number of further labels would prove it."]
    return [
        f"The gain could be chance. If it is real, about {results.labels_needed:,} more labelled "
        "test rows would probably prove it."
    ]


def _running_costs(results: Results, chosen: SystemResult) -> list[str]:
    if not chosen.queries_per_1000:
        price = results.systems[results.reference].usd_per_1000
        saving = f", which saves about {dollars(price)} for every 1,000 texts" if price else ""
        return [f"It runs on your own machine and sends the service nothing{saving}."]
    advice = "It still asks the service once for each text."
    free = {name: one for name, one in results.systems.items() if not one.queries_per_1000}
    if ahead := [name for name, system in free.items() if system.interval[0] > 0]:
        best = max(ahead, key=lambda name: free[name].score)
        advice += (
            f" If the bill matters, look at {describe(best)}: it needs no service, and was also "
            f"ahead of it, with {free[best].score:.1f}."
        )
    return [advice]


def _gaps(results: Results) -> list[str]:
    gaps = []
    if results.unanswered:
        cause = "The service" if results.has_service else sentence(describe(results.reference))
        gaps.append(
            f"{cause} gave no answer for {count(results.unanswered, 'test row')} (an error, or "
            "over budget). Such rows are left out of every score."
        )
    gaps += [
        f"{sentence(describe(name))} gave no answer for {count(system.failed, 'row')}, counted "
        "as wrong for it."
        for name, system in results.systems.items()
        if system.failed
    ]
    if results.test_texts < results.test_size:
        gaps.append(
            f"The test rows hold {count(results.test_texts, 'different text')}. Repeats of a text "
            "count as one piece of evidence."
        )
    return [" ".join(gaps)] if gaps else []
