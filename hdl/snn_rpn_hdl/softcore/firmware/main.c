/* Reads the core's frames, and writes frames of boxes. Reset may come at any time, and leaves the RAM as it was. */
#include "ports.h"
#include "snn_clustering.h"

enum { SETTING_COUNT = sizeof(snn_settings) / sizeof(int32_t) };

static snn_clustering clustering;

static void send_box(void *context, const snn_box *box) {
    (void)context;
    write_box(box);
}

__attribute__((noreturn, used)) static void run(void) {
    snn_clustering_reset(&clustering);
    for (;;) {
        while (!PORT_LAST) {
            uint32_t record[SNN_RECORD_WORDS];
            for (int n = 0; n < SNN_RECORD_WORDS; n++) record[n] = PORT_WORD;
            snn_clustering_add(&clustering, record);
        }
        uint32_t frame = PORT_WORD;

        /* The host writes the registers after this program has started, so they are read anew for each frame. */
        union {
            snn_settings named;
            uint32_t words[SETTING_COUNT];
        } settings;
        for (int n = 0; n < SETTING_COUNT; n++) settings.words[n] = (&PORT_SETTINGS)[n];
        snn_clustering_end_frame(&clustering, &settings.named, frame, send_box, 0);
        write_rejected(snn_clustering_rejected(&clustering)); /* so that they are current once the frame is out */
        PORT_LAST = frame;
    }
}

__attribute__((naked, section(".start"))) void start(void) { __asm__("la sp, stack_top; j run"); }
