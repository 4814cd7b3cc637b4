"""Pictures and plots for publication: channels in their colours, scale bars, and charts."""
