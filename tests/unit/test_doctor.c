/* Machines that the scenarios cannot stage: one with a card, and WSL. */
#include "doctor/checks.h"
#include "unit.h"

static struct doctor doctor;

/* The paths are those of the copies of the driver's library, the winner first. */
static void start(enum driver_state state, const char *wsl, const char *paths)
{
    doctor = (struct doctor){.arena = arena, .wsl = wsl, .host = {.state = state, .problem = "error 803"}};
    doctor.loader = (struct loader){.arena = arena, .platform = &platforms[0]};
    *vec_add(arena, &doctor.driver) = (struct lookup){.name = "libcuda.so.1"};
    *vec_add(arena, &doctor.driver) = (struct lookup){.name = "libcuda.so"};
    struct lookup *driver = doctor.driver.items;
    struct strings each = text_split(arena, paths, " ");
    vec_each (path, &each) {
        struct image *image = arena_new(arena, struct image);
        image->path = *path;
        *vec_add(arena, &driver->copies) = (struct copy){image, RULE_CACHE};
    }
    driver->winner = driver->copies.items;
}

static const struct finding *first_finding(const char *id)
{
    check_driver(&doctor);
    expect(doctor.findings.count, "nothing was found");
    assert_string_equal(doctor.findings.items[0].id, id);
    return doctor.findings.items;
}

TEST(no_driver_is_a_fault_only_with_a_card)
{
    start(DRIVER_ABSENT, NULL, "");
    check_driver(&doctor);
    assert_int_equal(doctor.findings.count, 0);
    *vec_add(arena, &doctor.cards) = (struct os_adapter){.vendor = 0x10de, .device = 0x2882};
    assert_string_equal(first_finding("no-driver")->text, "NVIDIA card (PCI 10de:2882), no driver");
    assert_true(doctor.findings.items[0].fault);
}

TEST(wsl_is_never_told_to_install_a_linux_driver)
{
    start(DRIVER_ABSENT, "/made-up/wsl", "");
    assert_non_null(strstr(first_finding("no-driver")->fix, "https://www.nvidia.com/drivers"));
    start(DRIVER_READY, "/made-up/wsl", "/usr/lib/libcuda.so.1 /made-up/wsl/libcuda.so.1");
    assert_non_null(strstr(first_finding("wsl-linux-driver")->fix, "made-up"));
}

TEST(wsl_lacks_the_unversioned_name)
{
    start(DRIVER_READY, "/made-up/wsl", "/made-up/wsl/libcuda.so.1");
    assert_non_null(strstr(first_finding("wsl-driver-name")->fix, "made-up"));
    vec_each (finding, &doctor.findings)
        assert_false(finding->fault);
}

TEST(a_compatibility_driver_in_front_is_blamed)
{
    start(DRIVER_BROKEN, NULL, "/compat/libcuda.so.1 /system/libcuda.so.1");
    const struct finding *finding = first_finding("broken-driver");
    assert_true(text_match("error 803; '/compat/*shadows '/system/*", finding->text));
    assert_non_null(strstr(finding->fix, "system"));
}

RUN_TESTS(cmocka_unit_test(no_driver_is_a_fault_only_with_a_card),
          cmocka_unit_test(wsl_is_never_told_to_install_a_linux_driver),
          cmocka_unit_test(wsl_lacks_the_unversioned_name),
          cmocka_unit_test(a_compatibility_driver_in_front_is_blamed))
