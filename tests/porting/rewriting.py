"""Changes PyIceberg's code in the same ways for both libraries: its imports, its addresses, and its errors' wording."""

import ast
import re

from porting.names import NO_ADDRESS, folder

ADDRESS = re.compile(r"localhost|127\.0\.0\.1")
BUCKET = re.compile(r"^(s3a?|gs|abfss?|wasbs?|hdfs|oss)://")


class Rewriter(ast.NodeTransformer):
    def __init__(self, borrows):
        self.borrows = borrows
        self.errors = set()

    def visit_ImportFrom(self, node):
        package, _, module = node.module.partition(".")
        if package == "moto":  # Only the fixtures of other tests use it.
            return ast.Pass()
        if package != "pyiceberg":
            return node
        lines = [
            f"{each.asname or each.name} = __import__('porting.names').names.find({module!r}, {each.name!r}, {self.borrows})"
            for each in node.names
        ]
        return [ast.copy_location(line, node) for line in ast.parse("\n".join(lines)).body]

    def visit_Constant(self, node):
        if isinstance(node.value, str):
            text = re.sub(r"^/tmp/", f"{folder()}/", node.value)
            node.value = NO_ADDRESS if ADDRESS.search(text) else BUCKET.sub(f"file://{folder()}/", text)
        return node

    def visit_withitem(self, node):
        if ast.unparse(node.context_expr).startswith("pytest.raises("):
            node.context_expr.keywords = [each for each in node.context_expr.keywords if each.arg != "match"]
            if node.optional_vars:
                self.errors.add(node.optional_vars.id)
        return self.generic_visit(node)

    def visit_Assert(self, node):
        is_about_wording = any(re.search(rf"\bstr\({name}\b", ast.unparse(node)) for name in self.errors)
        return ast.Pass() if is_about_wording else self.generic_visit(node)


def rewrite(source, borrows=False):
    """With `borrows`, a name that the library lacks is PyIceberg's own."""
    return ast.unparse(ast.fix_missing_locations(Rewriter(borrows).visit(ast.parse(source))))
