// For "softmax3_out": 1 x 8 bits.
// s0: 2 codes of int5, 1 a beat
`default_nettype none
/* verilator lint_off UNUSEDSIGNAL */
module stored_n2_softmax3_out (
    input  wire clk,
    input  wire reset,
    input  wire [4:0] s0_data,
    input  wire s0_valid,
    output wire s0_ready,
    output wire [7:0] tdata,
    output wire tvalid,
    input  wire tready,
    output wire tlast
);
    wire [0:0] beat;
    wire beat_last;
    stored_counter #(.COUNT(2)) beat_counter (.clk(clk), .reset(reset), .step(tvalid && tready), .value(beat),
        .last(beat_last));
    wire [7:0] lanes;
    stored_resize #(.LANES(1), .FROM(5), .TO(8), .SIGNED(1)) lanes_resize (.x(s0_data), .y(lanes));
    assign tdata = lanes;
    assign tvalid = s0_valid;
    assign tlast = beat_last;
    assign s0_ready = tready;
endmodule
/* verilator lint_on UNUSEDSIGNAL */
`default_nettype wire
