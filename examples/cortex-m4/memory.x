/* A small Cortex-M4, at addresses that qemu's mps2-an386 board has. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 256K
  RAM   : ORIGIN = 0x20000000, LENGTH = 32K
}

/* The sample inputs stand in for what would come over the network, so they are counted apart. */
SECTIONS
{
  .samples : { KEEP(*(.samples)) . = ALIGN(4); } > FLASH
} INSERT AFTER .rodata;
