"""Formulas over arrays, and the tables that any expression may call."""

from typing import Any, Dict, List, Mapping, Optional, Tuple

from . import _c as c
from ._arguments import DTypeLike, NDArray, float_type, is_list, is_number, text
from ._context import Handle
from ._errors import check
from ._view import pointer_to, vector_of_doubles

Tables = Optional[Mapping[str, Any]]


class ParsedTables:
    def __init__(self, tables: Tables) -> None:
        self.points: Dict[str, Tuple[NDArray, NDArray]] = {}
        for name, table in (tables or {}).items():
            pair = (table["x"], table["y"]) if isinstance(table, Mapping) and set(table) == {"x", "y"} else table
            if not is_list(pair) or len(pair) != 2:
                raise TypeError('the table {} must be (x, y) or {{"x": ..., "y": ...}}'.format(name))
            x, y = (vector_of_doubles(values, "each array of the table " + name) for values in pair)
            if x.size != y.size:
                raise ValueError("the table {} has {} of x, but {} of y".format(name, x.size, y.size))
            self.points[name] = x, y

    def options(self) -> Optional[c.jetsum_parse_options]:
        if not self.points:
            return None
        tables = [
            c.jetsum_table(text(name, "a table's name"), x.size, pointer_to(x), pointer_to(y))
            for name, (x, y) in self.points.items()
        ]
        return c.jetsum_parse_options(tables=(c.jetsum_table * len(tables))(*tables), table_count=len(tables))


class Formula:
    """What formula() gives. It refers to its arrays, and each call reads them as they are then."""

    def __init__(self, expression: str, params: Dict[str, Any], tables: Tables, dtype: DTypeLike) -> None:
        self._text = text(expression, "the formula")
        self._params = params
        self._tables = ParsedTables(tables)
        self._dtype = float_type(dtype)
        self._names: List[str] = []
        parsed = self._parse()
        while c.jetsum_formula_name(parsed, len(self._names)) is not None:
            self._names.append(c.jetsum_formula_name(parsed, len(self._names)).decode())
        for name, value in params.items():
            if name not in self._names and name in ("e", "pi"):
                raise ValueError("{} is a constant in formulas; call the parameter something else".format(name))
            if name not in self._names and not is_number(value):
                raise TypeError("the formula does not use {}; its names are {}".format(name, ", ".join(self._names)))

    def __repr__(self) -> str:
        return "<jetsum.Formula {!r}>".format(self._text.decode())

    def _parse(self) -> Handle:
        """Each call has its own, since a parsed formula belongs to one thread at a time."""
        parsed = Handle(c.jetsum_formula_destroy)
        check(c.jetsum_formula_parse(self._text, self._tables.options(), parsed.pointer))
        return parsed


def formula(
    __text: str,
    *,
    params: Optional[Mapping[str, Any]] = None,
    tables: Tables = None,
    dtype: DTypeLike = None,
    **names: Any,
) -> Formula:
    """An expression over arrays and numbers, for any input of a kernel: `formula("abs(a - b)", a=x, b=y)`.

    Only the kernel computes its values, and most never store them; map() does. Arrays broadcast as in NumPy.
    Give a number that changes a name too: the GPU's code is compiled for each text.

    params  more names, as a dict
    tables  functions through points, for the formula to call: `{"qe": (x, y)}`
    dtype   float32 or float64, for all the arithmetic; by default, float32 if each array is that or has at most 16 bits

    float32 rounds whole numbers above 2**24, so `high * 65536 + low` over uint16 arrays needs dtype=np.float64.
    """
    return Formula(__text, dict(**(params or {}), **names), tables, dtype)
