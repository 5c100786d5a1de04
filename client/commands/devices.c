/* matrixctl devices. */
#include "client/commands/commands.h"
#include "client/render/rows.h"
#include "client/render/table.h"
#include "client/render/values.h"
#include "schema/device.h"
#include "schema/util/text.h"

static const RowLayout layout = {
    .keys = "device,index,model,lease,processes,driver,cuda_driver,arch,memory_bytes,sm_clock_mhz,"
            "max_sm_clock_mhz,memory_clock_mhz,temperature_c,power_w,power_limit_w,throttled_by,ecc,mig,"
            "compute_mode,obstacle,unrestored"
};

static char *show_fact(const char *key, const json_t *value)
{
    if (json_is_boolean(value))
        return g_strdup(json_is_true(value) ? "on" : "off");
    if (json_is_number(value) && g_str_has_suffix(key, "_bytes"))
        return text_quantity(json_number_value(value), "bytes");
    return values_plain(value);
}

/* Prints `format` with each {member} replaced by its value, or by ? if it has none. */
static void print_facts(const ListedDevice *device, const char *format, Tone tone)
{
    g_autoptr(GString) text = g_string_new(format);
    g_autoptr(json_t) facts = listed_device_to_json(device);
    const char *key;
    const json_t *value;
    json_object_foreach(facts, key, value) {
        g_autofree char *mark = g_strconcat("{", key, "}", NULL);
        g_autofree char *shown = show_fact(key, value);
        g_string_replace(text, mark, shown ? shown : "?", 0);
    }
    print_toned(stdout, text->str, tone);
    putchar('\n');
}

static void print_device(const ListedDevice *device)
{
    print_facts(device, device->uuid ? "GPU {index}: {model} ({device})" : "cpu: {model}", TONE_STRONG);
    if (device->lease)
        print_facts(device, "  {lease}", TONE_DOUBT);
    else if (device->obstacle)
        print_facts(device, "  not free: {obstacle}", TONE_DOUBT);
    else if (device->processes && device->processes->len)
        print_facts(device, "  free, beside processes that jobs do not wait for: {processes}", TONE_GOOD);
    else
        print_facts(device, "  free", TONE_GOOD);
    if (device->unrestored)
        print_facts(device, "  not restored: {unrestored}", TONE_BAD);
    if (!device->uuid)
        return;
    print_facts(device, "  driver {driver}, CUDA {cuda_driver}, sm_{arch}, {memory_bytes}", TONE_PLAIN);
    print_facts(
        device,
        "  SM {sm_clock_mhz} of {max_sm_clock_mhz} MHz, memory {memory_clock_mhz} MHz, {temperature_c} °C, "
        "{power_w} of {power_limit_w} W",
        TONE_PLAIN);
    print_facts(device, "  ECC {ecc}, MIG {mig}, compute mode {compute_mode}", TONE_PLAIN);
    if (device->throttled_by)
        print_facts(device, "  throttled by {throttled_by}", TONE_BAD);
}

bool command_devices(Cli *cli, GError **error)
{
    if (!cli_read(cli, NULL, 0, 0, error) || !cli_connect(cli, error))
        return false;
    g_autoptr(json_t) reply = link_ask(cli->link, json_pack("{ss}", "op", "devices"), error);
    g_autoptr(DeviceList) list = device_list_from_json(reply, error);
    if (!list)
        return false;
    if (cli->format == FORMAT_TABLE) {
        EACH(const ListedDevice, device, list->devices)
            print_device(device);
    } else {
        rows_print(cli->format, &layout, json_object_get(reply, "devices"));
    }
    if (list->no_gpus)
        cli_say("no GPUs: %s", list->no_gpus);
    return true;
}
