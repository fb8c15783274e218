#define COBJMACROS
#include "os/windows/win32.h"

#include <initguid.h>

#include <dxgi.h>

typedef HRESULT WINAPI create_factory_fn(REFIID interface_id, void **factory);

/* DXGI is loaded only here, since importing it would slow every command's start. */
static IDXGIFactory1 *open_factory(void)
{
    HMODULE dxgi = LoadLibraryExW(L"dxgi.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    create_factory_fn *create =
        dxgi ? (create_factory_fn *)os_library_symbol(dxgi, "CreateDXGIFactory1") : NULL;
    void *factory = NULL;
    return create && SUCCEEDED(create(&IID_IDXGIFactory1, &factory)) ? factory : NULL;
}

struct os_adapters os_display_adapters(struct arena *arena)
{
    struct os_adapters adapters = {0};
    IDXGIFactory1 *factory = open_factory();
    if (!factory)
        return adapters;
    IDXGIAdapter1 *adapter;
    for (UINT i = 0; SUCCEEDED(IDXGIFactory1_EnumAdapters1(factory, i, &adapter)); i++) {
        DXGI_ADAPTER_DESC1 about;
        if (SUCCEEDED(IDXGIAdapter1_GetDesc1(adapter, &about)))
            *vec_add(arena, &adapters) = (struct os_adapter){.vendor = about.VendorId,
                                                             .device = about.DeviceId,
                                                             .name = narrow_text(arena, about.Description)};
        IDXGIAdapter1_Release(adapter);
    }
    IDXGIFactory1_Release(factory);
    return adapters;
}
