// The two signals that glibc keeps for itself; see nptl(7).
#ifndef TARE_BASE_GLIBC_SIGNALS_H
#define TARE_BASE_GLIBC_SIGNALS_H

enum { GLIBC_CANCEL = 32, GLIBC_SET_ID };

#endif
