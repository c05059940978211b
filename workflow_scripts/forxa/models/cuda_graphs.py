"""CUDA graphs of an encoder's layers, for micro-batches so small that kernel launches dominate."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from forxa.models.packing import AttentionLayout, Batch, build_bucketed_layout
from forxa.runtime.device import Hardware
from forxa.runtime.torch_internals import copy_tensors

Callback = Callable[[], None]
LayerRunner = Callable[[nn.ModuleList, Tensor, AttentionLayout], Tensor]


class CapturedGraph(NamedTuple):
    """The forward and backward graphs for one shape, and the static tensors that they read and write."""

    replay_forward: Callback
    replay_backward: Callback
    hidden_states: Tensor
    mask: Tensor | None
    output: Tensor
    output_gradient: Tensor
    gradients: list[Tensor]  # of `hidden_states`, then of the parameters


class GraphReplayFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, graph: CapturedGraph, hidden_states: Tensor, *parameters: Tensor) -> Tensor:
        context.graph = graph
        graph.hidden_states.copy_(hidden_states)
        graph.replay_forward()
        return graph.output.detach()

    @staticmethod
    def backward(context: Any, output_gradient: Tensor) -> tuple[Tensor | None, ...]:
        context.graph.output_gradient.copy_(output_gradient)
        context.graph.replay_backward()
        return None, *(gradient.detach() for gradient in context.graph.gradients)


class GraphCapturer:
    """Captures callbacks as CUDA graphs that share one memory pool."""

    def __init__(self) -> None:
        self.stream, self.pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def __call__(self, *callbacks: Callback) -> list[Callback]:
        graphs = [torch.cuda.CUDAGraph() for _ in callbacks]
        self.stream.wait_stream(torch.cuda.current_stream())
        # Fork the RNG, so that a step's dropout does not depend on whether its shape was already captured.
        with torch.random.fork_rng([torch.cuda.current_device()]), torch.cuda.stream(self.stream):
            for callback in callbacks:  # warm-up: the lazy initialization of CUDA libraries cannot be captured
                callback()
            for callback, graph in zip(callbacks, graphs, strict=True):
                with torch.cuda.graph(graph, self.pool, self.stream):
                    callback()
        torch.cuda.current_stream().wait_stream(self.stream)
        return [graph.replay for graph in graphs]


class GraphedLayers:
    """Unlike `make_graphed_callables`, all shapes share one set of gradient buffers, which each call overwrites."""

    def __init__(self, layers: nn.ModuleList, run_layers: LayerRunner, hardware: Hardware) -> None:
        self.run_layers, self.hardware, self.capturer = run_layers, hardware, GraphCapturer()
        self.parameters = [parameter for parameter in layers.parameters() if parameter.requires_grad]
        self.gradients = [torch.empty_like(parameter) for parameter in self.parameters]
        # Autograd binds a parameter to a stream, so capture uses aliases that share the parameters' storage.
        aliases = {id(weight): nn.Parameter(weight.detach(), weight.requires_grad) for weight in layers.parameters()}
        self.layers = deepcopy(layers, aliases).train()
        self.graphs: dict[tuple[int, int, bool], CapturedGraph] = {}

    def can_run(self, batch: Batch) -> bool:
        return bool(self.parameters) and len(batch.ids) <= self.hardware.get_max_graph_tokens()

    def build_layout(self, batch: Batch) -> AttentionLayout:
        return build_bucketed_layout(batch.lengths, self.hardware.device)

    def __call__(self, hidden_states: Tensor, batch: Batch) -> Tensor:
        layout = self.build_layout(batch)
        hidden_states = layout.scatter_tokens(hidden_states)
        if (shape := (len(hidden_states), layout.row_length, layout.mask is None)) not in self.graphs:
            with torch.autocast(hidden_states.device.type, enabled=False):
                self.graphs[shape] = self.capture_graph(hidden_states, layout)
        graph = self.graphs[shape]
        if graph.mask is not None and layout.mask is not None:
            graph.mask.copy_(layout.mask)
        return layout.gather_tokens(GraphReplayFunction.apply(graph, hidden_states, *self.parameters))

    def capture_graph(self, sample_input: Tensor, layout: AttentionLayout) -> CapturedGraph:
        hidden_states = torch.zeros_like(sample_input, requires_grad=sample_input.requires_grad)
        mask = None if layout.mask is None else torch.zeros_like(layout.mask, dtype=self.hardware.dtype)
        output, output_gradient, input_gradient = (torch.zeros_like(sample_input) for _ in range(3))
        inputs = [tensor for tensor in (hidden_states, *self.layers.parameters()) if tensor.requires_grad]
        buffers = [input_gradient, *self.gradients]
        outputs = []

        def run_forward() -> None:
            with torch.enable_grad(), self.hardware.autocast():
                outputs.append(
                    self.run_layers(self.layers, hidden_states, AttentionLayout(layout.row_length, mask=mask))
                )
            output.copy_(outputs[-1].detach())

        def run_backward() -> None:
            gradients = torch.autograd.grad(outputs.pop(), inputs, output_gradient)
            for dtype in {gradient.dtype for gradient in gradients}:
                copy_tensors(
                    [buffer for buffer in buffers[-len(gradients) :] if buffer.dtype == dtype],
                    [gradient for gradient in gradients if gradient.dtype == dtype],
                )

        replay_forward, replay_backward = self.capturer(run_forward, run_backward)
        return CapturedGraph(replay_forward, replay_backward, hidden_states, mask, output, output_gradient, buffers)
