/* Times as people save them. The expected Unix times are those of date(1). */
#include "source/times.h"

#include "support/harness.h"

/* Wednesday 31 January 2024, at midnight and at 18:30 UTC. */
enum { DAY = 1706659200, EVENING = 1706725800 };

static void assert_reads(const char *text, date_order order, moment expected)
{
    moment t;
    bool is_right = time_from_text(span_of(text), order, &t) && t.seconds == expected.seconds &&
                    t.has_clock == expected.has_clock && t.has_day == expected.has_day;
    if (!is_right) {
        printf("misread: %s\n", text);
    }
    CU_ASSERT(is_right);
}

static void every_spelling_of_a_time_gives_the_same_second(void)
{
    static const char *const spellings[] = {
        "2024-01-31 18:30",
        "2024-01-31T18:30:00Z",
        "2024/1/31 18:30:00.000000000",
        "2024-01-31 18:30:00 UTC",
        "2024-02-01T00:00:00+05:30",
        "2024-01-31 13:30:00-05",
        "2024-01-31 10:30:00 PST",
        "2024-01-31 19:30:00 +0100 CET",
        "2024-01-31T19:30+01:00[Europe/Paris]",
        "20240131T183000Z",
        "20240131 18:30:00",
        "20240131_183000",
        "31-JAN-24 06.30.00.000000 PM",
        "[31/Jan/2024:18:30:00 +0000]",
        "31.01.2024 18:30",
        "31.01.24, 18:30",
        "Jan 31, 2024 6:30 PM",
        "January 31st, 2024 at 6:30\xe2\x80\xafp.m.",
        "31-JAN-24 06:30:00 pm",
        "31JAN2024:18:30:00",
        "Wed, 31 Jan 2024 18:30:00 GMT",
        "31/Jan/2024:11:30:00 -0700",
        "Wed Jan 31 18:30:00 2024",
        "Wed Jan 31 18:30:00 +0000 2024",
        "Wed Jan 31 13:30:00 EST 2024",
        "Wed Jan 31 2024 19:30:00 GMT+0100 (Central European Standard Time)"};
    for (int i = 0; i < COUNT_OF(spellings); i++) {
        assert_reads(spellings[i], ORDER_UNSTATED, (moment){EVENING, true, .has_day = true});
    }
    assert_reads("2024-01-31 18:30:00,25", ORDER_UNSTATED,
                 (moment){EVENING + 0.25, true, .has_day = true});
    assert_reads("2024-01-31 12:00 AM", ORDER_UNSTATED, (moment){DAY, true, .has_day = true});
    assert_reads("2024-01-31 12 PM", ORDER_UNSTATED, (moment){DAY + 43200, true, .has_day = true});
    assert_reads("2024-01-30T24:00:00", ORDER_UNSTATED, (moment){DAY, true, .has_day = true});
}

static void a_date_a_month_or_a_clock_may_stand_alone(void)
{
    assert_reads("2024-01-31", ORDER_UNSTATED, (moment){DAY, .has_day = true});
    assert_reads("Wednesday, January 31, 2024", ORDER_UNSTATED, (moment){DAY, .has_day = true});
    assert_reads("1 Sept. 69", ORDER_UNSTATED, (moment){-10540800, .has_day = true});
    assert_reads("2024-01", ORDER_UNSTATED, (moment){.seconds = 1704067200});
    assert_reads("Jan-2024", ORDER_UNSTATED, (moment){.seconds = 1704067200});
    assert_reads("6:30 PM", ORDER_UNSTATED, (moment){66600, .has_clock = true});
}

static void only_the_stated_order_tells_day_from_month(void)
{
    moment t;
    assert_reads("01/02/2024", ORDER_DAY_FIRST, (moment){1706745600, .has_day = true});
    assert_reads("1/2/24", ORDER_MONTH_FIRST, (moment){1704153600, .has_day = true});
    assert_reads("01.02.2024", ORDER_MONTH_FIRST, (moment){1704153600, .has_day = true});
    assert_reads("31 Jan 2024", ORDER_MONTH_FIRST, (moment){DAY, .has_day = true});
    CU_ASSERT(!time_from_text(span_of("31/01/2024"), ORDER_UNSTATED, &t));
    CU_ASSERT(!time_from_text(span_of("31/01/2024"), ORDER_MONTH_FIRST, &t));
    ASSERT_REFUSED(time_refuse(span_of("01/02/2024")), "set data.date_order");
    ASSERT_REFUSED(time_refuse(span_of("soon")), "is not a time");
}

static void other_text_is_no_time(void)
{
    static const char *const others[] = {"",
                                         "May",
                                         "20240131",
                                         "2024.01",
                                         "1706725800.5",
                                         "-12",
                                         "1.2.24",
                                         "10.0.0.1",
                                         "1,2,2024",
                                         "1 2 2024",
                                         "2023-02-29",
                                         "2024-13-01",
                                         "0000-00-00",
                                         "2024-01/31",
                                         "1234-05",
                                         "555-12-2024",
                                         "2024-01-31 25:00",
                                         "2024-01-31 18:3",
                                         "2024-01-31 18:60",
                                         "2024-01-31 13:00 PM",
                                         "2024-01-31 18:30 IST",
                                         "2024-01-31 18:30+",
                                         "2024-01-31 sale",
                                         "2024-01-3118",
                                         "16:9"};
    for (int i = 0; i < COUNT_OF(others); i++) {
        moment t;
        bool is_time = time_from_text(span_of(others[i]), ORDER_DAY_FIRST, &t);
        if (is_time) {
            printf("read as a time: %s\n", others[i]);
        }
        CU_ASSERT(!is_time);
    }
}

static void numbers_are_packed_digits_or_unix_times_in_any_unit(void)
{
    static const double evenings[] = {EVENING,       EVENING * 1e3, EVENING * 1e6,
                                      EVENING * 1e9, 202401311830,  20240131183000};
    for (int i = 0; i < COUNT_OF(evenings); i++) {
        CU_ASSERT_DOUBLE_EQUAL(time_from_number(evenings[i]).seconds, EVENING, 1e-3);
    }
    CU_ASSERT(time_from_number(2024013118).seconds == EVENING - 1800);
    CU_ASSERT(time_from_number(24013118).seconds == EVENING - 1800);
    moment day = time_from_number(20240131);
    CU_ASSERT(day.seconds == DAY && day.has_day && !day.has_clock);
    CU_ASSERT(time_from_number(1999123123).seconds == 1999123123);
    CU_ASSERT(time_from_number(86400).seconds == 86400);
}

static void hours_and_weekdays_hold_before_1970_too(void)
{
    CU_ASSERT(time_hour((moment){.seconds = EVENING}) == 18);
    CU_ASSERT(time_weekday((moment){.seconds = EVENING}) == 2);
    CU_ASSERT(time_hour((moment){.seconds = -0.5}) == 23);
    CU_ASSERT(time_weekday((moment){.seconds = -10540800}) == 0);
}

const CU_TestInfo TIME_TESTS[] = {
    TEST(every_spelling_of_a_time_gives_the_same_second),
    TEST(a_date_a_month_or_a_clock_may_stand_alone),
    TEST(only_the_stated_order_tells_day_from_month),
    TEST(other_text_is_no_time),
    TEST(numbers_are_packed_digits_or_unix_times_in_any_unit),
    TEST(hours_and_weekdays_hold_before_1970_too),
    CU_TEST_INFO_NULL,
};
