/* Code and data lie in separate memories, and no load can reach the code's: there can be no constant or initial data.
 * The data memory sees only the low bits of an address, so it repeats at 0x10000000, clear of the null pointer. */
ENTRY(start)
SECTIONS {
    .text 0 : {
        KEEP(*(.start))
        *(.text .text.*)
        LONG(SIZEOF(.bss)) /* for the build, which sizes the data memory by it */
    }
    .bss 0x10000000 (NOLOAD) : {
        . += STACK_BYTES;
        stack_top = .;
        *(.sbss .sbss.* .bss .bss.*)
    }
    .data : { *(.rodata .rodata.* .srodata .srodata.* .data .data.* .sdata .sdata.*) }
    /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }
}
ASSERT(SIZEOF(.data) == 0, "the firmware has constant or initial data, which the processor cannot load")
