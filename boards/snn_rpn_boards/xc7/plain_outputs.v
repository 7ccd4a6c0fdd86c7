// A Yosys techmap rule. Amaranth gives every output a three-state buffer, but nextpnr leaves out the bit that sets
// the sense of its enable, so that the pin would float. One that is always on becomes a plain buffer.

module OBUFT (input I, input T, output O);
    parameter _TECHMAP_CONSTMSK_T_ = 0, _TECHMAP_CONSTVAL_T_ = 1;
    wire _TECHMAP_FAIL_ = !_TECHMAP_CONSTMSK_T_ || _TECHMAP_CONSTVAL_T_;
    OBUF _TECHMAP_REPLACE_ (.I(I), .O(O));
endmodule
