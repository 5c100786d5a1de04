/* matrixctl's commands. */
#pragma once

#include "client/lib/cli.h"

bool command_ab(Cli *cli, GError **error);
bool command_submit(Cli *cli, GError **error);
bool command_validate(Cli *cli, GError **error);
bool command_status(Cli *cli, GError **error);
bool command_wait(Cli *cli, GError **error);
bool command_logs(Cli *cli, GError **error);
bool command_cancel(Cli *cli, GError **error);
bool command_report(Cli *cli, GError **error);
bool command_results(Cli *cli, GError **error);
bool command_compare(Cli *cli, GError **error);
bool command_import(Cli *cli, GError **error);
bool command_export(Cli *cli, GError **error);
bool command_rerun(Cli *cli, GError **error);
bool command_changes(Cli *cli, GError **error);
bool command_rename(Cli *cli, GError **error);
bool command_site(Cli *cli, GError **error);
bool command_bisect(Cli *cli, GError **error);
bool command_backfill(Cli *cli, GError **error);
bool command_schedule(Cli *cli, GError **error);
bool command_timeline(Cli *cli, GError **error);
bool command_devices(Cli *cli, GError **error);
bool command_hold(Cli *cli, GError **error);
bool command_debug(Cli *cli, GError **error);
bool command_doctor(Cli *cli, GError **error);
bool command_metrics(Cli *cli, GError **error);
bool command_pause(Cli *cli, GError **error);
bool command_resume(Cli *cli, GError **error);
bool command_gc(Cli *cli, GError **error);
bool command_backup(Cli *cli, GError **error);
