"""Arrays that a kernel uses without counting references to them."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _without_owners(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = cgutils.get_null_value(array.meminfo.type)
        return array._getvalue()
    fields = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
    return context.make_tuple(
        builder, kind, [_without_owners(context, builder, *f) for f in fields]
    )


@intrinsic
def uncounted(typing: Any, arrays: Any) -> Any:
    """A kernel's own arguments, as arrays whose references Numba does not count.

    Counting is atomic, and happens in each subroutine that allocates. The kernel's caller keeps
    these arrays alive, which nothing would do for any others.
    """
    return arrays(arrays), lambda context, builder, _, args: _without_owners(
        context, builder, arrays, args[0]
    )
