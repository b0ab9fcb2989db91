"""What the methods that build on another method share."""

from linkwise.errors import UnsupportedError
from linkwise.families._row_scorer import SourceMethod
from linkwise.families._specs import method_of, spec_of
from linkwise.graph import Graph
from linkwise.predictor import Method, State, option


class Meta(SourceMethod):
    base: str = option(
        default="katz", help="The method to build on, with any options as in katz:beta=0.005."
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "base", spec_of(self.base))
        super().__post_init__()
        self.base_method()

    def base_method(self) -> Method:
        return method_of(self.base, self.seed)

    def check(self, graph: Graph) -> None:
        super().check(graph)
        try:
            self.base_method().check(graph)
        except UnsupportedError as error:
            raise UnsupportedError(f"The base of {self.name} cannot serve: {error}") from None

    def carry_over(self, graph: Graph, state: State) -> State:
        return self.learn(graph)
