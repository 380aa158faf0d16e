# The reference with TabICLv2's two filters, which redraw tasks that cannot be learned.
format: 1
layout: {connected_share: 1}
task: {forest_share: 1}
