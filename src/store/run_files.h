/* The names of the files in a run's folder and in its checkpoints. */
#ifndef SB_STORE_RUN_FILES_H
#define SB_STORE_RUN_FILES_H

#define SUMMARY_FILE "summary.json"
#define METRICS_FILE "metrics.jsonl"
#define PLAN_FILE "plan.json"
#define PAGE_FILE "report.html"
#define LOCK_FILE "lock"
#define OWNER_FILE "owner"
#define CHECKPOINTS_FOLDER "checkpoints"

/* METRICS_FILE has a line at least once in this many steps. */
enum { METRICS_STEPS = 100 };

#define MANIFEST_FILE "manifest.json"
#define CHECKPOINT_VOCABULARIES_FILE "vocabularies.safetensors"

#endif
