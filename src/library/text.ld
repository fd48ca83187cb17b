/* For the partial link: gathers all the code into the section that `tare run` leaves unprobed. */
SECTIONS { tare_text 0 : { *(.text .text.*) } }
