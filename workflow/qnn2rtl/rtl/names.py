"""Any text as a valid Verilog identifier, or as a harmless comment."""

import json
import re
import unicodedata
from collections.abc import Iterable

LONGEST = 48
"""Leaves room for suffixes under Verilator's limit, past which it renames a module."""

_VERILOG = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind bins
binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config const
constraint context continue cover covergroup coverpoint cross deassign default defparam design disable dist do edge
else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface endmodule
endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually expect
export extends extern final first_match for force foreach forever fork forkjoin function generate genvar global highz0
highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include initial inout input inside
instance int integer interconnect interface intersect join join_any join_none large let liblist library local
localparam logic longint macromodule matches medium modport module nand negedge nettype new nexttime nmos nor
noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive priority program
property protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase
randsequence rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1
s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal showcancelled signed small
soft solve specify specparam static string strong strong0 strong1 struct super supply0 supply1 sync_accept_on
sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand
trior trireg type typedef union unique unique0 unsigned until until_with untyped use uwire var vectored virtual void
wait wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor
"""
_TOOLS = "bool wreal wone mailbox process semaphore randomize std bench"
KEYWORDS = frozenset((_VERILOG + _TOOLS).split())
"""SystemVerilog's keywords, and the names that simulators and test benches keep for themselves."""

_PRIMITIVE = re.compile(r"(lut|carry|muxf|srl|ram|dsp|fd|ld)(\d.*|[a-z]{1,2}|[a-z]\d.*)|inv|gnd|vcc|[io]?bufg?")
_TOP_SIGNAL = re.compile(r"[xy]\d*|a?clk|aresetn|[sm]_axis.*")
"""Verilator refuses a top module that is named like one of its ports."""


def identifier(text: str, fallback: str = "unnamed") -> str:
    """Lower-case ASCII letters, digits and single underscores; never a keyword or the name of a vendor's cell."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    name = re.sub(r"[^a-z0-9]+", "_", letters)[-LONGEST:].strip("_") or fallback
    if (
        name[0].isdigit()
        or name in KEYWORDS
        or _PRIMITIVE.fullmatch(name)
        or name.startswith(("verilator", "synopsys"))
    ):
        return f"{fallback}_{name}"
    return name


def top_name(requested: str | None, model: str) -> str:
    """The name that the user asked for if it can stand as it is, or else an identifier like it or the model's."""
    name = identifier(requested or model, "model")
    if requested and requested.lower() == name and requested != "TOP":  # Verilator's own root is TOP
        name = requested
    return f"model_{name}" if _TOP_SIGNAL.fullmatch(name) else name


class Namespace:
    """Hands out identifiers, each at most once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def claim(self, text: str, fallback: str = "unnamed") -> str:
        """An identifier like `text`; one that is taken gets a number."""
        name = stem = identifier(text, fallback)
        copies = 1
        while name in self._taken:
            copies += 1
            name = f"{stem}_{copies}"
        self._taken.add(name)
        return name


def quoted(text: str) -> str:
    """`text` in quotes on one line of ASCII, to stand in a `//` comment after some words of ours.

    Tools act on certain words even in comments, so the first letter of those is escaped too.
    """
    active = r"([`*]|s(?=ynopsys|ynthesis)|v(?=erilator)|p(?=ragma)|t(?=ranslate_))"
    parts = re.split(active, text, flags=re.IGNORECASE)
    escaped = (f"\\u{ord(part):04x}" if index % 2 else json.dumps(part)[1:-1] for index, part in enumerate(parts))
    return '"' + "".join(escaped) + '"'
