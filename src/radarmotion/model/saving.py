"""A model with all that its file holds, and the way into that file and back."""

from collections.abc import Iterable
from typing import Self

from radarmotion._runtime.file_kinds import MODEL
from radarmotion._runtime.files import PathLike, check_output
from radarmotion.core.errors import ModelError
from radarmotion.dsp.scene import Scene
from radarmotion.events.grammar import Grammar
from radarmotion.model import registry, support
from radarmotion.model.device import on_device
from radarmotion.model.editing import EditableModel
from radarmotion.model.file import Header, ModelFile, read_model, write_model
from radarmotion.model.method import Method, State
from radarmotion.model.onnx_file import is_onnx
from radarmotion.preprocess.preprocessing import Preprocessing


class SavableModel(EditableModel):
    """Besides what can be edited, it has its grid, its room and a record of its training."""

    def __init__(
        self,
        method: Method,
        preprocessing: Preprocessing,
        grammar: Grammar | None = None,
        idle: Iterable[str] = (),
        scene: Scene | None = None,
    ) -> None:
        super().__init__(method, grammar, idle)
        self.preprocessing, self.scene = preprocessing, scene or Scene()
        self.trained_on: set[str] = set()

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the one file that holds everything.

        Args:
            path: A name that ends in .safetensors, or in .onnx to export the model.
            force: Whether to overwrite a model that is there.
        """
        check_output(path, force, MODEL)
        method, name = self.method, registry.method_name(type(self.method))
        if method.defines("train") and not (method.defines("state") and method.defines("restore")):
            raise ModelError(
                f"What {name} has learnt cannot be saved. Give that class the functions `state` "
                "and `restore`."
            )
        state = method.exported() if is_onnx(path) else method.state()
        scene, room = self.scene.to_state()
        header = Header(
            method=name,
            preset=method.preset,
            inputs=method.inputs,
            classes=tuple(method.classes),
            idle=self.idle,
            from_training=tuple(sorted(self._from_training)),
            trained_on=tuple(sorted(self.trained_on)),
            preprocessing=self.preprocessing,
            grammar=self.grammar and self.grammar.to_json(),
            settings=dict(state.settings),
            scene=scene,
            trims_idle=self._trims_idle,
            thresholds=self.thresholds,
        )
        write_model(path, ModelFile(header, state.arrays, self.examples, state.graph, room), force)

    def export(self, path: PathLike, force: bool = False) -> None:
        """Write a model of the default method as ONNX, which other tools can open too.

        Args:
            path: A name that ends in .onnx.
            force: Whether to overwrite a model that is there.
        """
        if not is_onnx(path):
            raise ModelError(f"Expected a name that ends in .onnx, not {path}.")
        self.save(path, force)

    @classmethod
    def load(cls, path: PathLike, method: str | None = None, device: str = "auto") -> Self:
        """Read a model.

        Args:
            path: A file from `save` or `export`.
            method: `MODULE:CLASS`, to trust the method of your own that the model was made with.
            device: Where a PyTorch method runs: `auto`, `cpu`, `cuda`, `cuda:N`, `mps` or `xpu`.
        """
        stored = read_model(path)
        header = stored.header
        method_class = registry.stored_method_class(header.method, method)
        with on_device(device):
            restored = method_class(header.preset, header.inputs)
            restored.classes = list(header.classes)
            restored.restore(State(header.settings, stored.arrays, stored.graph))
        grammar = header.grammar and Grammar.from_json(header.grammar)
        scene = Scene.from_state(header.scene, stored.room)
        model = cls(restored, header.preprocessing, grammar, header.idle, scene)
        model.examples = support.named_apart(stored.examples)
        model._from_training = set(header.from_training)
        model.trained_on, model._trims_idle = set(header.trained_on), header.trims_idle
        model.thresholds = dict(header.thresholds)
        is_unfitted = restored.is_outdated or not restored.defines("restore")
        if model.examples and restored.can_enroll and is_unfitted:
            model._enroll(model.examples)
        return model
