"""Particles and grids, and sums by key."""

from ctypes import c_int64, pointer
from typing import Any, Optional, Sequence, Union

import numpy as np

from . import _c as c
from ._arguments import (
    I32,
    INT32_MAX,
    U8,
    Array,
    Integers,
    Shape,
    choice,
    count_or_default,
    for_each_axis,
    integer,
    integers,
    interval,
    is_list,
    is_number,
    refuse_given,
)
from ._call import Call, outs_by_field, require_apart, require_same_shape
from ._groups import largest_of
from ._results import Deposited, Gathered
from ._view import View, doubles, pointer_to, size_of

SCHEMES = {"ngp": c.JETSUM_DEPOSIT_NGP, "cic": c.JETSUM_DEPOSIT_CIC, "tsc": c.JETSUM_DEPOSIT_TSC}
STRATEGIES = {"auto": c.JETSUM_DEPOSIT_AUTO, "sorted": c.JETSUM_DEPOSIT_SORTED, "atomic": c.JETSUM_DEPOSIT_ATOMIC}
IS_PERIODIC = {"drop": 0, "periodic": 1}

Boundary = Union[str, Sequence[str]]


class Particles:
    """Positions in a box. They and `others` are brought to one type of float."""

    def __init__(
        self, call: Call, positions: Sequence[Any], box: Any, scheme: str, boundary: Boundary, *others: Optional[View]
    ) -> None:
        ranges = [interval(ends, "range") for ends in (box if is_list(box) and len(box) and is_list(box[0]) else [box])]
        self.axes = integer(len(ranges), "the number of ranges", 1, 3)
        if any(low >= high for low, high in ranges):
            raise ValueError("range is empty or reversed: the lower end comes first")
        self.options = c.jetsum_deposit_options(scheme=choice(scheme, "scheme", SCHEMES))
        self.options.low, self.options.high = zip(*ranges)
        self.options.periodic = tuple(
            choice(one, "boundary", IS_PERIODIC) for one in for_each_axis(boundary, "boundary", self.axes)
        )

        views = call.input(positions[0], "x"), call.optional(positions[1], "y"), call.optional(positions[2], "z")
        x, y, z, *self.others = call.as_floats(*views, *others)
        require_same_shape(x=x, y=y, z=z)
        is_table = y is None and len(x.shape) == 2 and x.shape[1] == self.axes
        if not is_table and [y is not None, z is not None] != [self.axes > 1, self.axes > 2]:
            wanted = ", ".join("xyz"[: self.axes])
            raise ValueError("range is for {0}: give just that, or x with a column for each axis".format(wanted))
        self.shape: Shape = x.shape[:1] if is_table else x.shape
        self.dtype = x.dtype
        self.c = c.jetsum_particles(**{name: pointer(view.c()) for name, view in zip("xyz", (x, y, z)) if view})

    def cells(self, cells: Integers) -> Shape:
        counts = integers(for_each_axis(cells, "cells", self.axes), "cells", 1, 3)
        integer(size_of(counts), "the number of cells", 1, INT32_MAX)
        return counts


def deposit(
    x: Array,
    y: Array = None,
    z: Array = None,
    *,
    cells: Integers,
    range: Any,
    weights: Array = None,
    scheme: str = "ngp",
    boundary: Boundary = "drop",
    density: bool = True,
    grid: Array = None,
    strategy: str = "auto",
    weight_bounds: Any = None,
    scratch: Optional[int] = None,
    out: Array = None,
    backend: Optional[str] = None,
) -> Deposited:
    """Spreads particles over a `grid`, indexed [ix, iy, iz], and counts those `outside` it.

    x, y, z        the positions; or x alone, with a column for each axis
    cells, range   a count and a (low, high) for each axis
    weights        one number, one for each particle, or particles x components, which become the grid's last axis
    scheme         "ngp", "cic" or "tsc"
    boundary       "drop" or "periodic", or one for each axis
    density        whether to divide by a cell's volume
    grid           values to add the outcome to. To do that in place, give it as `out` too
    strategy       "auto" has the same bits everywhere; "sorted" and "atomic" are for comparison
    weight_bounds  the largest magnitude of a weight, or of each component's, which spares a pass and a wait
    scratch        the most bytes of it to use
    """
    charge, weights = (float(weights), None) if is_number(weights) else (1.0, weights)
    if weights is None:
        refuse_given("without an array of weights", weight_bounds=weight_bounds)
    with Call(backend, x, y, z, weights, grid, out) as call:
        given_grid = call.optional(grid, "grid")
        call.inputs.clear()  # since `out` may be the grid
        particles = Particles(call, (x, y, z), range, scheme, boundary, call.optional(weights, "weights"), given_grid)
        weighed_by, start = particles.others
        options, shape = particles.options, particles.cells(cells)
        options.no_density, options.strategy = not density, choice(strategy, "strategy", STRATEGIES)
        options.scratch_bytes = count_or_default(scratch, "scratch")
        if weighed_by is not None:
            particles.c.weights = pointer(weighed_by.c())
            if weighed_by.shape not in (particles.shape, particles.shape + (1,)):
                if weighed_by.shape[:-1] != particles.shape or not weighed_by.shape:
                    raise ValueError(
                        "weights is {}, but the particles are {}".format(weighed_by.shape, particles.shape)
                    )
                options.components = integer(
                    weighed_by.shape[-1], "the number of components", 1, c.JETSUM_MAX_DEPOSIT_COMPONENTS
                )
                shape += (options.components,)
        if weight_bounds is not None:
            bounds = for_each_axis(weight_bounds, "weight_bounds", max(options.components, 1))
            options.weight_bounds = pointer_to(call.keep(doubles(bounds, "weight_bounds")))
        if start is not None and start.shape != shape:
            raise ValueError("grid has the shape {}, but the result's is {}".format(start.shape, shape))
        sums, outside = call.output(outs_by_field(out, ["grid"])[0], shape, particles.dtype), call.keep(c_int64())
        if sums.dtype != particles.dtype:
            raise TypeError(
                "out is {}, but the positions, weights and grid make {}".format(sums.dtype, particles.dtype)
            )
        if out is not None:
            require_apart(sums, call.inputs)
        if start is None:
            call.zero(sums)
        else:
            call.copy(start, sums)
        call.run(c.jetsum_deposit, call.handle, charge, particles.c, options, sums.c(), outside)
        return call.result(lambda: Deposited(grid=sums.array, outside=outside.value))


def gather(
    grid: Array,
    x: Array,
    y: Array = None,
    z: Array = None,
    *,
    range: Any,
    scheme: str = "ngp",
    boundary: Boundary = "drop",
    out: Array = None,
    backend: Optional[str] = None,
) -> Gathered:
    """The grid's `values` at each particle, and the count `outside` it, which get 0. It is the transpose of deposit().

    A grid with one axis more than there are ranges has components, and so then do the values.
    """
    with Call(backend, grid, x, y, z, out) as call:
        particles = Particles(call, (x, y, z), range, scheme, boundary, call.input(grid, "grid"))
        field: View = particles.others[0]
        components = field.shape[particles.axes :]
        if len(field.shape) - particles.axes not in (0, 1):
            raise ValueError("grid is {}, but needs an axis for each range, and at most one more".format(field.shape))
        if components:
            particles.options.components = integer(
                components[0], "the number of components", 1, c.JETSUM_MAX_GATHER_COMPONENTS
            )
        values = call.output(outs_by_field(out, ["values"])[0], particles.shape + components, particles.dtype)
        outside = call.keep(c_int64())
        call.run(c.jetsum_gather, call.handle, field.c(), particles.c, particles.options, values.c(), outside)
        return call.result(lambda: Gathered(values=values.value(), outside=outside.value))


def particle_order(
    x: Array,
    y: Array = None,
    z: Array = None,
    *,
    cells: Integers,
    range: Any,
    boundary: Boundary = "drop",
    out: Array = None,
    backend: Optional[str] = None,
) -> Array:
    """The particles' int32 indices, tile by tile of the grid. A gather from a large grid is quicker in that order."""
    with Call(backend, x, y, z, out) as call:
        particles = Particles(call, (x, y, z), range, "ngp", boundary)
        counts = (c_int64 * 3)(*particles.cells(cells))
        order = call.output(out, (size_of(particles.shape),), I32)
        call.run(
            c.jetsum_particle_order, call.handle, particles.c, particles.axes, counts, particles.options, order.c()
        )
        return call.array_result(order)


def reorder(x: Array, order: Array, *, out: Array = None, backend: Optional[str] = None) -> Array:
    """`x[order]`, for elements of 4 or 8 bytes and int32 indices, such as particle_order() gives."""
    with Call(backend, x, order, out) as call:
        rows, indices = call.input(x, "x"), call.input(order, "order")
        if indices.dtype == U8 and type(indices.owner) is np.ndarray and np.asarray(order).dtype.kind == "b":
            raise TypeError("order must hold indices, not booleans: for a mask, pass np.flatnonzero(mask)")
        if indices.dtype.kind != "f" and indices.dtype != I32 and type(indices.owner) is np.ndarray:
            call.settle()
            if indices.size and not 0 <= indices.owner.min() <= indices.owner.max() <= INT32_MAX:
                raise IndexError("order has an index that is not a row of x")
            indices = call.converted(indices, I32)
        values = call.output(out, (indices.size,) + rows.shape[1:], rows.dtype)
        call.run(c.jetsum_reorder, call.handle, rows.c(), indices.c(), values.c())
        return call.array_result(values)


def segment_sum(
    values: Array,
    keys: Array,
    *,
    segments: Optional[int] = None,
    scratch: Optional[int] = None,
    out: Array = None,
    backend: Optional[str] = None,
) -> Array:
    """The sum, in floats, of the elements or rows of `values` that have each integer key. A negative key drops its row.

    There are `segments` sums: by default, up to the largest key. `scratch` is the most bytes of it to use.
    """
    options = c.jetsum_segment_sum_options(scratch_bytes=count_or_default(scratch, "scratch"))
    with Call(backend, values, keys, out) as call:
        rows, labels = call.as_floats(call.input(values, "values"))[0], call.input(keys, "keys")
        if segments is None:
            segments = max(largest_of(call, labels) + 1, 0) if labels.size else 0
        sums = call.output(out, (integer(segments, "segments", 0, INT32_MAX),) + rows.shape[1:], rows.dtype)
        call.run(c.jetsum_segment_sum, call.handle, rows.c(), labels.c(), options, sums.c())
        return call.array_result(sums)
