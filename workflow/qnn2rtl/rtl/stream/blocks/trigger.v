// Of every STEPS steps, marks the COUNT that set off results: FIRST, FIRST + EVERY and so on.
// `due` says that the coming step is one of them, and `closing` that the next of them is the last of its COUNT.
`default_nettype none
module qnn2rtl_trigger #(
    parameter STEPS = 4,
    parameter FIRST = 3,
    parameter EVERY = 1,
    parameter COUNT = 1
) (
    input  wire clk,
    input  wire reset,
    input  wire step,
    output wire due,
    output wire closing
);
    // The steps left to wait, less 1, so that the sign bit is `due`.
    localparam [31:0] AT_START = FIRST - 1, BETWEEN = EVERY - 2, AROUND = STEPS - (COUNT - 1) * EVERY - 2;
    localparam BITS = $clog2(STEPS - (COUNT - 1) * EVERY > EVERY ? STEPS - (COUNT - 1) * EVERY : EVERY);

    reg [BITS:0] left;

    assign due = left[BITS];

    /* verilator lint_off PINCONNECTEMPTY */
    qnn2rtl_counter #(.COUNT(COUNT)) results (
        .clk(clk), .reset(reset), .step(step && due), .value(), .last(closing));
    /* verilator lint_on PINCONNECTEMPTY */

    always @(posedge clk)
        if (reset) left <= AT_START[BITS:0];
        else if (step) left <= !due ? left - 1'b1 : closing ? AROUND[BITS:0] : BETWEEN[BITS:0];
endmodule
`default_nettype wire
