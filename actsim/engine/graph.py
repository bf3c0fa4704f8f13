"""All the expressions of a program as one list of nodes, each after its operands."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import casadi as ca

from actsim.engine.program import Expr, Program, expressions_of, walk

_OPERATIONS = {getattr(ca, name): name[3:].lower() for name in dir(ca) if name.startswith("OP_")}


class Node(NamedTuple):
    """`detail` is a constant's value, the index of a parameter or register, or an intrinsic's table or line."""

    operation: str
    operands: tuple[int, ...] = ()
    detail: Any = None


class Graph:
    def __init__(self, program: Program, parameters: Sequence[Expr]) -> None:
        self.nodes: list[Node] = []
        self.is_fixed: list[bool] = []
        """Whether a node depends on parameters alone, and so can be computed once."""
        self._index_of: dict[Node, int] = {}
        statements = list(walk(each for section in program.sections.values() for each in section))
        groups = [intrinsic.arguments for intrinsic in program.intrinsics] + list(map(expressions_of, statements))
        roots = iter(self._read(program, parameters, [each for group in groups for each in group]))
        grouped = [[next(roots) for _ in group] for group in groups]
        self._roots = dict(zip(map(id, statements), grouped[len(program.intrinsics) :], strict=True))

    def roots(self, statement: object) -> list[int]:
        return self._roots[id(statement)]

    def _read(self, program: Program, parameters: Sequence[Expr], expressions: list[Expr]) -> list[int]:
        """Replays CasADi's instructions. An intrinsic's arguments come first, so they are known at its first use."""
        leaves = [Node("parameter", (), index) for index in range(len(parameters))]
        leaves += [Node("register", (), index) for index in range(len(program.registers))] + [Node("row")]
        symbols = [*parameters, *program.registers, program.row, *(each.symbol for each in program.intrinsics)]
        first_argument = [0]
        for intrinsic in program.intrinsics:
            first_argument.append(first_argument[-1] + len(intrinsic.arguments))
        function = ca.Function("graph", [ca.vertcat(*symbols)], [ca.densify(ca.SX(ca.vertcat(*expressions)))])
        roots: dict[int, int] = {}
        work: dict[int, int] = {}
        for position in range(function.n_instructions()):
            operation = _OPERATIONS[function.instruction_id(position)]
            reads, writes = function.instruction_input(position), function.instruction_output(position)
            if operation == "output":
                roots[writes[1]] = work[reads[0]]
                continue
            if operation == "const":
                node = Node("const", (), function.instruction_constant(position).hex())
            elif operation != "input":
                node = self._as_select(Node(operation, tuple(work[slot] for slot in reads)))
            elif reads[1] < len(leaves):
                node = leaves[reads[1]]
            else:
                index = reads[1] - len(leaves)
                arguments = tuple(roots[each] for each in range(first_argument[index], first_argument[index + 1]))
                node = Node(program.intrinsics[index].kind, arguments, program.intrinsics[index].source)
            work[writes[0]] = self._add(node)
        return [roots[index] for index in range(len(expressions))]

    def _add(self, node: Node) -> int:
        if node not in self._index_of:
            self._index_of[node] = len(self.nodes)
            self.nodes.append(node)
            varies = node.operation in ("register", "row", "ago")
            self.is_fixed.append(not varies and all(self.is_fixed[operand] for operand in node.operands))
        return self._index_of[node]

    def _as_select(self, node: Node) -> Node:
        """CasADi writes `if_else(c, a, b)` as (c ? a : 0) + (!c ? b : 0)."""
        if node.operation == "add":
            first, second = (self.nodes[operand] for operand in node.operands)
            if first.operation == second.operation == "if_else_zero":
                for taken, other in ((first, second), (second, first)):
                    if self.nodes[other.operands[0]] == Node("not", taken.operands[:1]):
                        return Node("select", (*taken.operands, other.operands[1]))
        return node
