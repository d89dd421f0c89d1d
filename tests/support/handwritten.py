"""Small designs written by hand, so that the checks themselves can be tested apart from the compiler."""

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.design import Design
from qnn2rtl.rtl.manifest import manifest, port_entry

STREAMED = """
module chain (
    input wire aclk, aresetn,
    input wire [7:0] s_axis_tdata, input wire s_axis_tvalid, s_axis_tlast, output wire s_axis_tready,
    output wire [15:0] m_axis_tdata, output wire m_axis_tvalid, m_axis_tlast, input wire m_axis_tready);
  reg [15:0] tripled, shifted;
  reg [1:0] valid, last, beat;
  wire move = !valid[1] || m_axis_tready;
  wire signed [7:0] low = $signed(s_axis_tdata[3:0]), high = $signed(s_axis_tdata[7:4]);
  assign s_axis_tready = move;
  assign {m_axis_tdata, m_axis_tvalid, m_axis_tlast} = {shifted, valid[1], last[1]};
  always @(posedge aclk) begin
    if (move) begin
      tripled <= {high * 8'd3, low * 8'd3};
      shifted <= {last[0] ? 8'd0 : tripled[15:8] + 8'd1, tripled[7:0] + 8'd1};
      valid <= {valid[0], s_axis_tvalid};
      last <= {last[0], beat == 2};
      if (s_axis_tvalid) beat <= beat == 2 ? 0 : beat + 1;
    end
    if (!aresetn) {valid, beat} <= 0;
  end
endmodule
"""

BARE = """
module chain (input wire clk, input wire [19:0] x, output reg [29:0] y);
  reg [29:0] tripled;
  integer i;
  always @(posedge clk) for (i = 0; i < 5; i = i + 1) begin
    tripled[6*i+:6] <= $signed(x[4*i+:4]) * 6'sd3;
    y[6*i+:6] <= tripled[6*i+:6] + 6'd1;
  end
endmodule
"""


def chain(interface="axis", edit=None, **claims):
    """Five codes, tripled and then raised by 1. `edit` is (old, new) in the Verilog; `claims` go in the manifest."""
    builder = lbir.GraphBuilder("chain")
    tripled = builder.add("tripled", lbir.Add((np.array([3]),), np.array([0])), builder.input("x", (5,), -8, 7))
    graph = builder.finish([builder.add("shifted", lbir.Add((np.array([1]),), np.array([1])), tripled)])
    (source,), (result,) = graph.inputs, graph.outputs
    if interface == "axis":
        text, latency, interval = STREAMED, 4, 3
        ports = [port_entry(source, "s_axis", "input", 2)], [port_entry(result, "m_axis", "output", 2, 8)]
        layers = [
            {"name": name, "signals": [name], "lanes": 2, "lane_bits": 8, "when": [f"valid[{stage}]", "move"]}
            for stage, name in enumerate(("tripled", "shifted"))
        ]
    else:
        text, latency, interval = BARE, 2, 1
        ports = [port_entry(source, "x", "input")], [port_entry(result, "y", "output")]
        layers = [{"name": "tripled", "signals": ["tripled"]}, {"name": "shifted", "signals": ["y"]}]
    if edit:
        assert edit[0] in text
    files = {"rtl/chain.v": text.replace(*edit) if edit else text}
    layers = [layer | {"bits": 6, "signed": True} for layer in layers]
    options = HardwareOptions(interface=interface)
    document = manifest("chain", options, files, *ports, latency=latency, interval=interval, layers=layers)
    return Design(graph, document | claims, files)
