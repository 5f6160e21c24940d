#include "unit.h"

#include "limits/choice.h"

static const LimitsPolicy usual = {
    .millicpus = 500,
    .memory = 512 << 20,
    .io_read = 10 << 20,
    .io_write = 5 << 20,
    .pids = 512,
    .open_files = 1024,
    .nice = 10,
};

static Offer all_by(Means means)
{
    return (Offer){{means, means, means, means}, .counts_swap = true, .host_has_swap = true};
}

static SurveyEntry entry(const LimitsPolicy *policy, Offer offer, Limit limit)
{
    Survey survey;

    choice_make(policy, &offer, &survey);
    return survey.limits[limit];
}

static void only_cgroup_v2_sees_buffered_writes(void **state)
{
    (void)state;
    Offer without_memory = all_by(MEANS_CGROUP_V2);

    without_memory.controllers[CONTROLLER_MEMORY] = MEANS_NONE;
    assert_int_equal(entry(&usual, all_by(MEANS_CGROUP_V2), LIMIT_IO_WRITE).means, MEANS_CGROUP_V2);
    assert_int_equal(entry(&usual, all_by(MEANS_CGROUP_V1), LIMIT_IO_READ).means, MEANS_CGROUP_V1);
    assert_int_equal(entry(&usual, all_by(MEANS_CGROUP_V1), LIMIT_IO_WRITE).means, MEANS_WATCHDOG);
    assert_int_equal(entry(&usual, without_memory, LIMIT_IO_WRITE).means, MEANS_WATCHDOG);
}

static void every_weaker_means_has_a_note(void **state)
{
    (void)state;
    LimitsPolicy policy = usual;

    policy.memory_reservation = 1 << 20;
    for (Limit limit = 0; limit <= LIMIT_PIDS; limit++) {
        SurveyEntry chosen = entry(&policy, all_by(MEANS_NONE), limit);

        assert_int_equal(chosen.means,
                         limit == LIMIT_MEMORY_RESERVATION ? MEANS_NONE : MEANS_WATCHDOG);
        assert_non_null(chosen.note);
    }
}

static void a_lifted_limit_needs_nothing(void **state)
{
    (void)state;
    LimitsPolicy policy = usual;

    policy.pids = policy.open_files = UNLIMITED;
    assert_int_equal(entry(&policy, all_by(MEANS_SYSTEMD), LIMIT_PIDS).means, MEANS_NONE);
    assert_int_equal(entry(&policy, all_by(MEANS_SYSTEMD), LIMIT_OPEN_FILES).means, MEANS_NONE);
    assert_null(entry(&policy, all_by(MEANS_NONE), LIMIT_MEMORY_RESERVATION).note);
}

static void uncounted_swap_matters_only_where_there_is_swap(void **state)
{
    (void)state;
    Offer offer = all_by(MEANS_CGROUP_V1);
    Survey survey;

    offer.counts_swap = false;
    assert_int_equal(entry(&usual, offer, LIMIT_SWAP).means, MEANS_WATCHDOG);
    offer.host_has_swap = false;
    choice_make(&usual, &offer, &survey);
    assert_int_equal(survey.limits[LIMIT_SWAP].means, MEANS_NONE);
    assert_false(choice_has_no_effect(&usual, &survey, LIMIT_SWAP));
}

static void kernel_enforcement_names_the_flags_to_lift(void **state)
{
    (void)state;
    LimitsPolicy policy = usual;
    Offer offer = all_by(MEANS_SYSTEMD);
    Survey survey;
    Error err;

    policy.enforcement = ENFORCEMENT_KERNEL;
    offer.controllers[CONTROLLER_IO] = MEANS_NONE;
    choice_make(&policy, &offer, &survey);
    assert_int_equal(choice_check(&policy, &survey, &err), -1);
    assert_contains(err.message, "enforces limits.ioRead, limits.ioWrite");
    assert_contains(err.mend, "with --io-read unlimited --io-write unlimited");

    policy.io_read = policy.io_write = UNLIMITED;
    choice_make(&policy, &offer, &survey);
    assert_int_equal(choice_check(&policy, &survey, &err), 0);
}

static void one_limit_falls_back_alone(void **state)
{
    (void)state;
    Offer offer = all_by(MEANS_CGROUP_V2);
    Survey survey;

    choice_make(&usual, &offer, &survey);
    choice_fall_back(&usual, &offer, LIMIT_SWAP, &survey);
    assert_int_equal(survey.limits[LIMIT_SWAP].means, MEANS_WATCHDOG);
    assert_int_equal(survey.limits[LIMIT_MEMORY].means, MEANS_CGROUP_V2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_cgroup_v2_sees_buffered_writes),
        cmocka_unit_test(every_weaker_means_has_a_note),
        cmocka_unit_test(a_lifted_limit_needs_nothing),
        cmocka_unit_test(uncounted_swap_matters_only_where_there_is_swap),
        cmocka_unit_test(kernel_enforcement_names_the_flags_to_lift),
        cmocka_unit_test(one_limit_falls_back_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
