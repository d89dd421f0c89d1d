// Moves LANES codes from lanes of FROM bits to lanes of TO bits, extending or cutting each.
`default_nettype none
module stored_resize #(
    parameter LANES = 1,
    parameter FROM = 4,
    parameter TO = 8,
    parameter SIGNED = 0
) (
    /* verilator lint_off UNUSEDSIGNAL */
    input  wire [LANES*FROM-1:0] x,
    /* verilator lint_on UNUSEDSIGNAL */
    output wire [LANES*TO-1:0]   y
);
    localparam KEPT = FROM < TO ? FROM : TO;

    function [LANES*TO-1:0] resized(input [LANES*FROM-1:0] codes);
        integer lane;
        for (lane = 0; lane < LANES; lane = lane + 1) begin
            resized[lane*TO +: TO] = {TO{SIGNED != 0 && codes[lane*FROM+FROM-1]}};
            resized[lane*TO +: KEPT] = codes[lane*FROM +: KEPT];
        end
    endfunction

    assign y = resized(x);
endmodule
`default_nettype wire
