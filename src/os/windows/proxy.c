#include "os/proxy.h"

#include "os/windows/win32.h"

#define SETTINGS L"Software\\Microsoft\\Windows\\CurrentVersion\\Internet Settings"

static const char *read_text(struct arena *arena, const wchar_t *name)
{
    wchar_t text[WIDE_LIMIT];
    DWORD size = sizeof(text);
    LSTATUS status = RegGetValueW(HKEY_CURRENT_USER, SETTINGS, name, RRF_RT_REG_SZ, NULL, text, &size);
    return status == ERROR_SUCCESS && text[0] ? narrow_text(arena, text) : NULL;
}

/* These are the values that Python reads for pip. */
struct os_proxy os_proxy(struct arena *arena)
{
    DWORD enabled = 0, size = sizeof(enabled);
    RegGetValueW(HKEY_CURRENT_USER, SETTINGS, L"ProxyEnable", RRF_RT_DWORD, NULL, &enabled, &size);
    return (struct os_proxy){
        .servers = enabled ? read_text(arena, L"ProxyServer") : NULL,
        .bypass = read_text(arena, L"ProxyOverride"),
        .has_script = read_text(arena, L"AutoConfigURL") != NULL,
    };
}
