"""The field that carries an `Example` through AllenNLP's batches."""

from allennlp.data import Instance
from allennlp.data.fields import MetadataField

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Example

TASK_LABELS = "task_labels"


class ExampleField(MetadataField):
    """A model receives a batch of these as a `list[Example]`."""

    __slots__ = ()

    def __init__(self, example: Example) -> None:
        super().__init__(example)

    @property
    def example(self) -> Example:
        return self.metadata

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        if self.example.label is not None:
            counter[TASK_LABELS][self.example.label] += 1
        for span in self.example.entities or ():
            counter[TASK_LABELS][span.label] += 1

    def empty_field(self) -> ExampleField:
        return ExampleField(Example.from_text(""))

    def human_readable_repr(self) -> str:
        text = self.example.text
        return text if len(text) <= 80 else text[:77] + "..."

    def __len__(self) -> int:
        """The number of tokens, by which a bucket sampler sorts."""
        return len(self.example.tokens)

    def __str__(self) -> str:
        return f"ExampleField of {len(self)} tokens: {self.human_readable_repr()!r}"


def example_of(instance: Instance) -> Example:
    field = instance.fields.get("example")
    if not isinstance(field, ExampleField):
        raise InputError("This model needs one of the wsub_ dataset readers.")
    return field.example
