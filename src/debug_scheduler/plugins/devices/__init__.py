from debug_scheduler.framework.plugin import Plugin

PLUGINS: tuple[type[Plugin], ...] = ()
