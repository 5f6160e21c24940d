/* Has the probe try rows of the table, unconfined or in a cage. */
#pragma once

#include "doctor/rows.h"

typedef enum {
    OUTCOME_UNTRIED,
    OUTCOME_SUCCEEDED,
    OUTCOME_STOPPED,
    OUTCOME_UNCLEAR, /* The probe did not run, or failed for a reason of its own. */
} OutcomeKind;

typedef struct {
    OutcomeKind kind;
    char detail[400];
} Outcome;

typedef struct {
    const Row *row;
    Canary canary;
    Outcome unconfined, confined;
} Attempt;

typedef struct {
    const Scratch *scratch;
    const Cage *cage; /* NULL for the control. */
} Setting;

void outcome_set(Outcome *outcome, OutcomeKind kind, const char *detail);

/* The flags of a row's run. The caller frees them. */
char *attempt_flags(const Row *row);

/* Adds the command that runs the probe for `row`, up to its acts. */
void attempt_command(const Setting *setting, const Row *row, StrList *argv);

/* For a run that said nothing of the row: why. Waits for its end. */
void attempt_explain_silence(const Setting *setting, const Row *row, Trial *run, Outcome *outcome);

/* Tries the rows of one group. The control takes those without an outcome, and the cage those whose
 * control succeeded. */
void attempt_all(const Setting *setting, Attempt *attempts, size_t count);

void attempt_survival(const Setting *setting, const Attempt *attempt, Outcome *outcome);
