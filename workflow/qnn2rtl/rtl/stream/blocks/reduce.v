// The sum, or with MAXIMUM the largest, of TAPS beats, lane by lane. SLOTS reductions are interleaved, a beat each in
// turn. A result follows its last beat by one clock.
`default_nettype none
module qnn2rtl_reduce #(
    parameter LANES = 1,
    parameter BITS = 4,
    parameter RESULT_BITS = 6,
    parameter SIGNED = 0,
    parameter MAXIMUM = 0,
    parameter TAPS = 4,
    parameter SLOTS = 1
) (
    input  wire                         clk,
    input  wire                         reset,
    input  wire                         x_valid,
    input  wire [LANES*BITS-1:0]        x0,
    output reg                          y_valid,
    output reg  [LANES*RESULT_BITS-1:0] y
);
    localparam WIDTH = LANES * RESULT_BITS;

    reg first_tap;
    /* verilator lint_off UNUSEDSIGNAL */
    wire [(SLOTS > 1 ? $clog2(SLOTS) : 1)-1:0] slot;
    /* verilator lint_on UNUSEDSIGNAL */
    wire last_slot, last_tap;
    wire [WIDTH-1:0] codes, earlier, combined;

    qnn2rtl_resize #(.LANES(LANES), .FROM(BITS), .TO(RESULT_BITS), .SIGNED(SIGNED)) extend (.x(x0), .y(codes));
    qnn2rtl_counter #(.COUNT(SLOTS)) slots (.clk(clk), .reset(reset), .step(x_valid), .value(slot), .last(last_slot));
    /* verilator lint_off PINCONNECTEMPTY */
    qnn2rtl_counter #(.COUNT(TAPS)) taps (
        .clk(clk), .reset(reset), .step(x_valid && last_slot), .value(), .last(last_tap));
    /* verilator lint_on PINCONNECTEMPTY */

    genvar lane;
    generate
        for (lane = 0; lane < LANES; lane = lane + 1) begin : lanes
            wire [RESULT_BITS-1:0] code = codes[lane*RESULT_BITS +: RESULT_BITS];
            wire [RESULT_BITS-1:0] held = earlier[lane*RESULT_BITS +: RESULT_BITS];
            wire larger = SIGNED != 0 ? $signed(code) > $signed(held) : code > held;

            assign combined[lane*RESULT_BITS +: RESULT_BITS] =
                MAXIMUM != 0 ? (first_tap || larger ? code : held) : code + (first_tap ? {RESULT_BITS{1'b0}} : held);
        end
        if (SLOTS == 1) begin : single
            assign earlier = y;
        end else begin : several
            reg [WIDTH-1:0] partial [0:SLOTS-1];

            assign earlier = partial[slot];
            always @(posedge clk) if (x_valid) partial[slot] <= combined;
        end
    endgenerate

    always @(posedge clk) begin
        if (x_valid) y <= combined;
        y_valid <= !reset && x_valid && last_tap;
        first_tap <= reset || (x_valid && last_slot ? last_tap : first_tap);
    end
endmodule
`default_nettype wire
