"""Makes a failing program smaller, one change at a time, for as long as it still fails."""

from .tree import Expression


def shrink(program, still_fails):
    """Changes the program in place."""
    has_changed = True
    while has_changed:
        has_changed = sum(shrink_body(body, lambda: still_fails(program)) for body in program.bodies) > 0


def replace(items, index, candidates, still_fails):
    """Puts the first list of candidates that will do in the place of an item."""
    original = items[:]
    for candidate in candidates:
        items[index : index + 1] = candidate
        if still_fails():
            return True
        items[:] = original
    return False


def shrink_body(body, still_fails):
    has_changed = False
    for index in reversed(range(len(body))):
        statement = body[index]
        if replace(body, index, [[], *filter(None, statement.bodies)], still_fails):
            has_changed = True
        else:
            has_changed |= any([*(shrink_body(inner, still_fails) for inner in statement.bodies), shrink_operands(statement.operands, still_fails)])
    return has_changed


def shrink_operands(operands, still_fails):
    has_changed = False
    for index, operand in enumerate(operands):
        simpler = [Expression("constant", operand.width, detail=0), *(inner for inner in operand.operands if inner.width == operand.width)]
        if operand.operands:
            has_changed |= replace(operands, index, [[one] for one in simpler], still_fails) or shrink_operands(operand.operands, still_fails)
    return has_changed
