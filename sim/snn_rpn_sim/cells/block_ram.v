// What the 18 kbit blocks of both makers have in common: 2,048 bytes of 9 bits, behind two ports.
// An address counts bits, without the ninth of each byte. A port of under 9 bits cannot reach the ninth.
// A port reads only while it does not write, or else gives unknown bits.

module block_ram #(
    parameter WIDTH_A = 18, WIDTH_B = 18,
    parameter COLLISION_IS_UNKNOWN = 1  // or else a read gives what was there before the other port's write
) (
    input clock_a, clock_b, enable_a, enable_b,
    input clear_a, clear_b,  // the word that is read
    input [3:0] write_a, write_b,  // by byte
    input [13:0] address_a, address_b,
    input [35:0] in_a, in_b,
    output reg [35:0] out_a, out_b
);
    reg [8:0] bytes [0:2047];  // the cell that holds this block fills them
    initial {out_a, out_b} = 0;

    function integer span(input integer width);  // of a word, in addresses
        span = width < 9 ? width : width / 9 * 8;
    endfunction

    function [35:0] word(input integer width, input [13:0] address);
        reg [13:0] first;
        begin
            first = address & -span(width);
            word = {bytes[first/8 + 3], bytes[first/8 + 2], bytes[first/8 + 1], bytes[first/8]} >> first % 8;
            word = word & ~({36{1'b1}} << width) | {36{1'bx}} << width;  // the other pins are undefined
        end
    endfunction

    task automatic store(input integer width, input [13:0] address, input [3:0] write, input [35:0] data);
        reg [13:0] first;
        integer k;
        begin
            first = address & -span(width);
            if (width < 9 && write[0])
                for (k = 0; k < width; k = k + 1) bytes[first/8][first%8 + k] <= data[k];
            for (k = 0; k < width / 9; k = k + 1)
                if (write[k]) bytes[first/8 + k] <= data[9*k +: 9];
        end
    endtask

    localparam WIDER = WIDTH_A > WIDTH_B ? WIDTH_A : WIDTH_B;
    wire meet = COLLISION_IS_UNKNOWN && ((address_a ^ address_b) & -span(WIDER)) == 0;
    wire writing_a = enable_a && write_a, writing_b = enable_b && write_b;

    always @(posedge clock_a) begin
        if (writing_a) store(WIDTH_A, address_a, write_a, in_a);
        if (clear_a) out_a <= 0;
        else if (enable_a) out_a <= writing_a || writing_b && meet ? 36'bx : word(WIDTH_A, address_a);
    end

    always @(posedge clock_b) begin
        if (writing_b) store(WIDTH_B, address_b, write_b, in_b);
        if (clear_b) out_b <= 0;
        else if (enable_b) out_b <= writing_b || writing_a && meet ? 36'bx : word(WIDTH_B, address_b);
    end
endmodule
