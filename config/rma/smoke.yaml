defaults: [default, _self_]

op_types: [put]
plain_copy: false
