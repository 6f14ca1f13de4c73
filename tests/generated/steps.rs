//! A method for each step, in C++ and in Python.

use stook::tables::STEPS;

use crate::cpp_options::camel;

const CPP_OPENING: &str = "\
// A method of Dataset for each step. Generated from the table of steps by `make generate`; do not edit.
#ifndef STOOK_STEPS_HPP
#define STOOK_STEPS_HPP

#include \"options.hpp\"

namespace stook::detail {

template <class Dataset>
class Steps {
 public:
";

const CPP_CLOSING: &str = "
 private:
  const Dataset& self() const { return static_cast<const Dataset&>(*this); }
};

}  // namespace stook::detail

#endif
";

const PYTHON_OPENING: &str = r#""""A method of `Dataset` for each step. Generated from the table of steps by `make generate`; do not edit."""

from abc import ABC, abstractmethod
from typing import Any, Self, Unpack

from . import options as keywords


class Steps(ABC):
    @abstractmethod
    def then(self, step: str, **options: Any) -> Self: ...
"#;

pub fn cpp_header() -> String {
    let mut header = CPP_OPENING.to_owned();
    for step in STEPS {
        let name = step.table.name;
        header += &format!("  /// {}. Takes {}StepOptions.\n", step.table.summary, camel(name));
        header += &format!(
            "  Dataset {name}(const Options& options = {{}}) const {{ return self().then(\"{name}\", options); }}\n"
        );
    }
    header + CPP_CLOSING
}

pub fn python_module() -> String {
    let mut module = PYTHON_OPENING.to_owned();
    for step in STEPS {
        let name = step.table.name;
        module += &format!(
            "\n    def {name}(self, **options: Unpack[keywords.{}StepOptions]) -> Self:\n",
            camel(name)
        );
        module += &format!("        \"\"\"{}.\"\"\"\n", step.table.summary);
        module += &format!("        return self.then(\"{name}\", **options)\n");
    }
    module
}
